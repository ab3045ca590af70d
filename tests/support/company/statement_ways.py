"""Ways to save the P&L and the plan."""

from .files import AMERICAN, BRITISH, Style, csv_file, records, reworded, titled, transposed, workbook
from .simulation import BOOKED, COST_OF_SALES, EXPENSES, INCOME, Month
from .tables import statement
from .way import both_scenarios, way

SCENARIO = r"actual|budget|\bplan\b|scenario"
SCALE = r"thousand|scale|1,?000"
LINES = r"revenue|income|\bcosts?\b|which line"
PERIOD = r"period|month|year"
NAMES = {"actual": "Actual", "plan": "Budget"}


def side_by_side(company):
    """Each line's label, and then its actual, budget and variance for each month."""
    rows = []
    for actual, plan in zip(records(statement(company, "actual")), records(statement(company, "plan")), strict=True):
        rows.append([actual["Account"]])
        for month in BOOKED:
            variance = None if actual[month] is None else actual[month] - plan[month]
            rows[-1] += [actual[month], plan[month], variance]
    return rows


def with_year_total(rows):
    totals = [[*row, None if row[1] is None else sum(row[1:])] for row in rows[1:]]
    return [[*rows[0], "Total"], *totals]


@way(statement=SCENARIO + r"|total")
def pnl_with_titles_and_a_total_column(company):
    files = {}
    for scenario, title in [("actual", "Profit and Loss"), ("plan", "Budget Overview")]:
        rows = titled(with_year_total(statement(company, scenario)), "Larkspur Inc.", title, "2026")
        files[f"{title}.csv"] = csv_file([*rows, [], ["Accrual basis. Printed 5 October 2026"]], AMERICAN)
    return files


@way(statement=PERIOD + "|" + LINES)
def periods_down_the_side(company):
    sheets = both_scenarios(company, headings=False)
    files = {f"{name}.csv": reworded(transposed(rows), {"Account": "Month"}) for name, rows in sheets.items()}
    return {name: csv_file(rows, Style(month="{year}-{number:02}")) for name, rows in files.items()}


@way(statement=PERIOD)
def newest_month_on_the_left(company):
    sheets = {name: [[row[0], *row[:0:-1]] for row in rows] for name, rows in both_scenarios(company).items()}
    return {"pnl.xlsx": workbook(sheets, BRITISH)}


@way(statement=PERIOD)
def months_headed_by_their_last_day(company):
    sheets = both_scenarios(company)
    for rows in sheets.values():
        rows[0] = [None, *(month.last_day for month in rows[0][1:])]
    return {"pnl.xlsx": workbook(sheets)}


@way(statement=r"year")
def the_year_only_in_the_title(company):
    sheets = {name: titled(rows, f"Larkspur P&L 2026: {name}") for name, rows in both_scenarios(company).items()}
    return {"pnl.xlsx": workbook(sheets, Style(month="{name}"))}


@way(statement=r"quarter|total|Q[1-4]")
def quarters_among_the_months(company):
    sheets = {}
    for name, rows in both_scenarios(company).items():
        labels, *months = transposed(rows)
        columns = [labels]
        for quarter in range(len(months) // 3):
            three = months[3 * quarter : 3 * quarter + 3]
            sums = [None if cells[0] is None else sum(cells) for cells in transposed(three)[1:]]
            columns += [*three, [f"Q{quarter + 1} 2026", *sums]]
        sheets[name] = transposed(columns)
    return {"pnl.xlsx": workbook(sheets)}


@way(statement=LINES + "|" + SCENARIO)
def long_pnl(company):
    rows = [["month", "account", "amount", "scenario"]]
    for scenario, name in NAMES.items():
        for line in records(statement(company, scenario, headings=False)):
            rows += [[month, line["Account"], line[month], name] for month in line if isinstance(month, Month)]
    return {
        "pnl.csv": csv_file([rows[0], *sorted(rows[1:], key=lambda row: row[0])], Style(month="{year}-{number:02}"))
    }


@way(statement=LINES + "|" + SCENARIO)
def long_pnl_with_account_types_and_no_totals(company):
    types = dict.fromkeys(INCOME, "Revenue") | dict.fromkeys(COST_OF_SALES, "COGS") | dict.fromkeys(EXPENSES, "Opex")
    rows = [["Period", "Account Type", "Account", "Scenario", "Amount"]]
    for scenario, name in NAMES.items():
        for month, lines in company.books[scenario].items():
            rows += [[month.day(1), types[line], line, name, amount] for line, amount in lines.items()]
    return {"ledger summary.csv": csv_file(rows)}


@way(statement=SCENARIO)
def actual_and_budget_under_each_month(company):
    months = [None, *(cell for month in BOOKED for cell in (month, None, None))]
    scenarios = [None, *["Actual", "Budget", "Variance"] * len(BOOKED)]
    return {"bva.xlsx": workbook({"Sheet1": titled([months, scenarios, *side_by_side(company)], "Budget vs. Actuals")})}


@way(statement=SCENARIO)
def actual_and_budget_in_one_header_row(company):
    header = [f"{Style().text(month)} {name}" for month in BOOKED for name in ("Actual", "Budget", "Var")]
    return {"pnl.csv": csv_file([["Account", *header], *side_by_side(company)])}


@way(statement=SCENARIO)
def actual_and_budget_stacked_on_one_sheet(company):
    actual, plan = both_scenarios(company).values()
    return {"finance.xlsx": workbook({"Sheet1": [["Actuals"], *actual, [], [], ["Budget"], *plan]})}


@way(statement=SCENARIO)
def two_sheets_that_do_not_say_which_is_the_plan(company):
    actual, plan = both_scenarios(company).values()
    return {"pnl.xlsx": workbook({"Sheet1": [row[: len(actual[0])] for row in plan], "Sheet2": actual})}


@way(statement=r"\bsigns?\b|negative")
def costs_as_negatives(company):
    return {"pnl.xlsx": workbook(both_scenarios(company, cost_sign=-1))}


@way(statement=LINES)
def other_names_for_the_totals(company):
    names = {"Income": "Turnover", "Total Income": "Total Turnover", "Net Income": "Profit / (loss) for the period"}
    names |= {"Cost of Sales": "Direct costs", "Total Cost of Sales": "Total direct costs"}
    names |= {"Expenses": "Overheads", "Total Expenses": "Total overheads"}
    return {"accounts.xlsx": workbook({name: reworded(rows, names) for name, rows in both_scenarios(company).items()})}


@way(statement=SCALE)
def thousands_named_in_the_title(company):
    sheets = both_scenarios(company, scale=1000)
    return {"pnl.xlsx": workbook({name: titled(rows, "P&L", "(USD in thousands)") for name, rows in sheets.items()})}


@way(statement=SCALE)
def thousands_named_in_the_corner(company):
    sheets = both_scenarios(company, scale=1000)
    return {f"pnl {name}.csv": csv_file(reworded(rows, {"Account": "$000s"})) for name, rows in sheets.items()}


@way(statement=SCALE)
def thousands_with_no_word_of_it(company):
    return {"pnl.xlsx": workbook(both_scenarios(company, scale=1000))}
