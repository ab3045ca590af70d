"""`metrics` and `readings`, as a script and a person meet them."""

import json

from tests.support.exports import bank, invoices
from tests.support.providers import Say, provider_server
from tests.support.terminal import start, terminal

ESCROW = "x1,2026-10-20,c11,month,50.00,USD,escrow"


def exports(folder, **files):
    (folder / "exports").mkdir()
    for name, content in files.items():
        (folder / "exports" / f"{name}.csv").write_text(content)


def run(folder, *words, **more):
    child = start(folder, *words, "--input", "exports", "--json", **more)
    out, _ = child.communicate()
    return child.returncode, json.loads(out)


def mrr(printed):
    return {fact["period"]: fact["value"] for fact in printed["facts"] if fact["measure"] == "mrr"}


def test_a_script_gets_facts_and_assumptions_and_a_person_confirms_once(tmp_path):
    exports(tmp_path, invoices=invoices(ESCROW), bank=bank())
    status, printed = run(tmp_path, "metrics")
    assert (status, printed["period"], mrr(printed)) == (0, "2026-10", {"2026-10": 1000, "2026-09": 1000})
    assert {"id", "measure", "period", "scenario", "labels", "value", "unit", "source"} <= printed["facts"][0].keys()
    assert "'escrow' in 1 row, for 50.00. Do they count? Assumed: left out." in printed["notices"][0]
    assert (
        "invoices.csv: 61 rows = 60 counted (6,000.00 USD) + 1 where Status is escrow (50.00 USD)."
        in printed["notices"]
    )

    with terminal(tmp_path, "metrics", "--input", "exports") as person:
        person.type("answer", "1")
        person.see("Status - counted: paid, escrow")
        person.type("readings", "y")
        person.see("$1,050")
        assert person.exit_status() == 0
    _, printed = run(tmp_path, "metrics")
    assert (mrr(printed)["2026-10"], printed["questions"]) == (1050, [])
    _, elsewhere = run(tmp_path, "readings", "--workspace", "other")
    assert [len(reading["questions"]) for reading in elsewhere["readings"]] == [0, 1]


def test_a_model_is_called_only_when_the_flag_names_one(tmp_path):
    header = "Nro,Pvm,Asiakas,Jakso,Hinta,Valuutta,Tila"
    exports(
        tmp_path, laskut=invoices("x,2026-10-20,c1,kk,70.00,USD,peruttu", header=header, paid="maksettu", monthly="kk")
    )
    roles = {"amount": "Hinta", "date": "Pvm", "customer": "Asiakas", "status": "Tila", "interval": "Jakso"}
    with provider_server("openai", None) as server:
        server.respond = lambda seen: Say(json.dumps({"kind": "payments"} | roles))
        status, printed = run(tmp_path, "metrics", **server.env, JOURNEYMAN_MODEL=server.spec)
        assert status == 2 and "With --model, a model proposes" in printed["error"]
        status, printed = run(tmp_path, "metrics", "--model", server.spec, **server.env)
    assert (status, mrr(printed)["2026-10"], server.violations) == (0, 1000, [])
    assert any("as the model proposes" in notice for notice in printed["notices"])
