"""Each case is a table with a mark before every row that is not data: T a total, S a subtotal, H a heading,
B a balance, F a remark below the table, and ? a row that is kept with a warning."""

import random

import pytest

from agent.documents.tables.kinds import sort_lines
from agent.documents.tables.lines import Reader

MARKS = {"total": "T", "subtotal": "S", "heading": "H", "balance": "B"}


def sorted_table(rows, data_rows=()):
    header, *below = rows
    cells = {
        position: tuple(row[index] or None if index < len(row) else None for index in range(len(header)))
        for position, row in enumerate(below)
        if any(row)
    }
    reader = Reader(list(cells.values()), None, data_rows)
    return sort_lines(reader.lines(cells), reader, header)


def marks_of(table):
    marks = {line.position: "?" for line in table.verdicts.doubtful}
    marks |= {line.position: MARKS[kind] for line, kind in table.verdicts.kinds.items()}
    return marks | {line.position: "F" for line in table.footer}


def check(case, *, is_statement=False):
    rows, marks = [], {}
    for position, text in enumerate(case.split(" / "), -1):
        if text[1:2] == ">":
            marks[position], text = text[0], text[2:]
        rows.append(text.strip().split(";"))
    table = sorted_table(rows)
    assert (marks_of(table), table.is_statement) == (marks, is_statement)


@pytest.mark.parametrize(
    "case",
    [
        "Date;Item;Amount / 2026-07-02;Pens;20.00 / 2026-07-03;Ink;30.00 / T>2026-07-31;Total;50.00",
        "Pvm;Tuote;Summa / 2.7.2026;Kynät;20,00 / 3.7.2026;Muste;30,00 / T>31.07.2026;Yhteensä;50,00",
        "Date;Item;Amount / 2026-07-02;Pens;20.00 / 2026-07-03;Ink;30.00 / T>;Iomlán;50.00",
        "Date;Item;Amount / T>Iomlán;;50.00 / 2026-07-02;Pens;20.00 / 2026-07-03;Ink;30.00",
        "Date;Item;Net;Tax / 2026-07-02;Pens;21.00;1.50 / 2026-07-03;Ink;30.00;6.25 / T>2026-07-31;Iomlán;51.00;7.75",
        "Campaign;Clicks;Cost / Spring;40;10.00 / Autumn;20;5.00 / T>All campaigns;60;15.00",
        "Campaign;Clicks;Cost / T>All campaigns;60;15.00 / Spring;40;10.00 / Autumn;20;5.00",
        "Ad;Clicks;Cost;Rate / Spring;40;12.00;4.0% / Autumn;20;5.00;2.0% / T>Account;60;17.00;3.0%",
        "Ad;Clicks;Cost / T>Account;60;17.00 / Spring;40;12.00 / Autumn;20;5.00",
        "Site;Jan 2026;Feb 2026 / T>Total;60;17 / North;40;12 / South;20;5",
        "Site;Jan 2026;Feb 2026 / North;40;12 / South;-20;-5 / T>Total;20;7",
        "地域;売上 / 東;120 / 西;80 / T>合計;200",
        "Регион;Сумма / Север;1 200,50 / Юг;800,25 / T>Итого:;2 000,75",
        "Land;Umsatz / Nord;1.200 / Süd;800 / T>Gesamt;2.000",
        "Item;Amount / Pens;20 / Ink;35 /   / T>Iomlán;55",
        "Item;Amount / Pens;49 / Ink;49 / T>;98",
        "Item;Amount / Pens;5 / T>Total;5",
        "Item;Share / A;333 / B;333 / C;333 / T>;1000",
        "Item;Cost;Currency / A;10.50;USD / B;7.25;USD / T>;17.75;USD",
        "No;Item;Amount / 1;Pens;20 / 2;Ink;35 / 3;Nib;4 / T>;Iomlán;59",
        "Id;Item;Amount / a1;Pens;20 / a2;Ink;35 / a3;Nib;4 / T>Total;3;59",
        "Item;Qty;Price;Value / Pens;2;5.00;10.00 / Ink;3;7.00;21.00 / T>Iomlán;;;31.00",
        "Rep;Deals;Value / Ash;12;100 / Fir;7;250 / Oak;2;40 / T>Average;7;130 / T>Total;21;390",
        "Rep;Deals;Value / Ash;12;100 / Fir;7;250 / Oak;2;40 / T>Meán;7;130 / T>Total;21;390",
        "Rep;Deals;Value / Ash;12;100 / Fir;7;250 / Oak;3;40 / T>Summe;22;390 / T>Schnitt;7.3;130",
        "Rep;Value / Ash;100 / Fir;250 / Oak;40 / T>Total;390 / T>Min;40 / T>Max;250 / T>Count;3",
        "Rep;Value / Ash;100 / Fir;250 / Oak;40 / T>Average;130",
        "Unit;Type;Area;Rent / 101;flat;720;1650 / 102;flat;700;1500 / T>Total;;1420;3150 / T>Average/Unit;;710;1575",
        "Page;Sessions;Stay / /shop;553;00:01:12 / /cart;40;00:00:31 / T>;593;00:01:09",
        "Id;Date;Item;Amount / A1;2026-07-02;Pens;20.00 / A2;2026-07-03;Ink;30.00 / T>;2026-07-31;Iomlán;50.00",
        "Date;Item;Amount / 2026-07-02;Pens;25.00 / 2026-07-03;Ink;25.00 / T>;Iomlán;50.00",
        "Ad;Clicks;Cost / Spring;40;10 / Autumn;20;5 / T>Total: account;60;15 / T>Total: search;60;15"
        " / T>Total: display;0;0",
        "Day;Sessions / 2026-07-01;553 / T>;553",
        "Page;Sessions;Users / /shop;553;531 / /cart;40;31 / ?>;3215;3068",
        "Account;Amount / Bank;700 / Sales;-700 / T>Total;0",
        "Item;Amount / Pens;20 / Ink;35 / S>Subtotal;55 / VAT;11 / T>Total;66",
        "Browser;Device;Users; / T>;;90;Grand total / Firefox;desktop;60 / Safari;mobile;30",
        "Item;Amount / Pens;20 / Ink;35 / T>Total;55 / F>Unaudited",
        "Date;Text;Amount / 2026-07-02;Pens;20 / 2026-07-03;Ink;30 /   / F>Rows:;2 / F>Printed by;Ash",
        "Quarter;Sales / Q1;100 / Q2;120 / Q3;140 / Q4;160 / T>FY2026;520",
        "Quarter;Sales / Q1 2026;100 / Q2 2026;120 / Q3 2026;140 / Q4 2026;160 / T>2026;520",
        "Month;Sales / January;100 / February;100 / March;100 / T>YTD;300",
        "Day;Hours / Mon;8 / Tue;7.5 / Wed;8 / T>Week 27;23.5",
        "Item;Amount / Ink;20 / Pens;35 / T>Amount due;55",
        "Date;Item;Amount / 2026-07-02;Pens;20 / 2026-07-03;Ink;-35 / T>2026-07-31;Net movement;-15",
        "Date;Item;Amount / 2026-07-02;Pens;20 / 2026-07-03;Ink;35 / T>2026-07-31;Summary;55",
        "Date;Payee;Amount / 2026-07-01;Alder;20 / 2026-07-02;Birch;30 / ?>2026-07-03;All Saints;50",
        "Date;Text;Out;In / 2026-07-02;Pens;20; / 2026-07-03;Sale;;35 / 2026-07-04;Ink;7; / T>;Totals;27;35"
        " / T>;Net;;8",
        "Date;Item;Amount / 2026-07-02;Pens;20 / 2026-07-03;Ink;30 / T>2026-07-31;All transactions;50",
        "Team;Heads / Kiln;2 / Shop;2 / T>All teams;4",
        "Country;Users / T>World;150 / Peru;100 / Chile;50",
        "Name;Gross;Net / Ash;20;16 / Fir;15;12 /   / F>Printed 5 October 2026;;Page 1 of 1",
        "Date;Ref;Text;Status;Unit;Amount / 2026-07-02;a1;Pens;Paid;EUR;20 / 2026-07-03;a2;Ink;Paid;EUR;35"
        " / ?>2026-07-31;x;Total;Paid;EUR;55",
    ],
)
def test_a_total(case):
    check(case)


@pytest.mark.parametrize(
    "case",
    [
        ";Date;Num;Amount / H>Alder / ;2026-07-01;11;100 / ;2026-07-09;12;50 / S>Total for Alder;;;150 / H>Birch"
        " / ;2026-07-03;13;70 / S>Total for Birch;;;70 / T>TOTAL;;;220",
        "Date;Text;Amount / H>Rent / 2026-07-01;July;49 / 2026-08-01;August;49 / S>Iomlán Rent;;98 /   / H>Clay"
        " / 2026-07-03;Red;70 / S>Iomlán Clay;;70 / T>Iomlán;;168",
        "Region;Rep;Sales / N;Ash;10 / N;Fir;25 / S>N Ergebnis;;35 / S;Oak;5 / S>S Ergebnis;;5 / T>Gesamtergebnis;;40",
        "Region;Rep;Sales / N;Ash;10 / N;Fir;25 / S>;;35 / S;Oak;5 / S;Elm;7 / S>;;12",
        "Region;Rep;Sales / North;Ash;10 / North;Fir;25 / S>North;Total;35 / South;Oak;5 / S>South;Total;5",
        "Region;Rep;Sales / T>Total;;47 / North;Ash;10 / North;Fir;25 / S>North;;35 / South;Oak;5 / South;Elm;7"
        " / S>South;;12",
        "Region;Rep;Sales / S>North;;35 / ;Ash;10 / ;Fir;25 / S>South;;12 / ;Oak;5 / ;Elm;7 / T>Total;;47",
        "Region;Rep;Sales / T>Iomlán;;47 / S>North;;35 / North;Ash;10 / North;Fir;25 / S>South;;12 / South;Oak;5"
        " / South;Elm;7",
        "Row Labels;Sum of Sales / S>North;35 / Ash;10 / Fir;25 / S>South;12 / Oak;5 / Elm;7 / T>Grand Total;47",
        "Name;Units;Sales / Ash;14;103 / Fir;9;250 / S>Tuaisceart;23;353 / Oak;5;77 / Elm;17;41 / S>Deisceart;22;118",
        "Land;City;Rep;Sales / DE;Ulm;Ash;10 / DE;Ulm;Fir;25 / S>DE;Ulm;;35 / DE;Hof;Oak;7 / S>DE;Hof;;7 / S>DE;;;42"
        " / FR;Pau;Elm;11 / FR;Pau;Yew;2 / S>FR;Pau;;13 / S>FR;;;13 / T>;;;55",
        ";Date;Amount / H>Costs / ;2026-07-01;9 / H>Rent / ;2026-07-01;40 / ;2026-07-02;15 / S>Total Rent;;55"
        " / S>Total Costs;;64 / H>Sales / ;2026-07-05;200 / S>Total Sales;;200",
        "Month;Sales;Costs / Jan;1031;712 / Feb;1177;655 / Mar;1209;801 / S>Q1;3417;2168 / Apr;1311;790",
        "Who;Due / Alder;100 / H>Birch / East;20 / West;10 / S>Total Birch;30 / Cedar;7 / T>TOTAL;137",
        "Date;Amount / 2026-07-01;10 / 2026-07-09;25 / S>Total July 2026;35 / 2026-08-01;7 / S>Total August 2026;7",
        "Item;Amount / H>Fruit / Fig;10 / Plum;25 / S>Total Fruit;35 / H>Nuts / Pecan;7 / Cashew;8 / S>Total Nuts;15"
        " / T>Total;50",
        "Date;Text;Amount / H>Rent / 2026-07-01;July;40 / H>Clay / 2026-07-03;Red;70 / 2026-07-04;White;7",
        "Item;Qty;Amount / H>Fruit / Fig;1;10 / Plum;2;25 /   / H>Nuts / Pecan;4;7 / Cashew;1;8",
        "Month;Sales / Jan 2026;100 / Feb 2026;120 / Mar 2026;140 / S>Q1 2026;360 / Apr 2026;150"
        " / May 2026;160 / S>Q2 2026;310",
        "Date;Item;Amount / 2026-07-02;Pens;20 / 2026-07-02;Ink;35 / S>2026-07-02;Daily total;55"
        " / 2026-07-03;Ink;12 / S>2026-07-03;Daily total;12",
        "Date;Text;Amount;Currency / 2026-07-02;a;20;EUR / 2026-07-03;b;35;USD / 2026-07-04;c;7;EUR"
        " / S>;Total EUR;27;EUR / S>;Total USD;35;USD",
        "Day;Paid by;Amount / 2026-07-01;Cash;20 / 2026-07-02;Card;35 / 2026-07-02;Cash;7"
        " / 2026-07-03;Card;11 / S>Total cash;;27"
        " / S>Total card;;46 / T>Total;;73",
        "Stage;Deal;Amount / Won;Alder;500 / ;Birch;300 / S>Subtotal;Sum;800 / T>;Count;2 / Lost;Cedar;150"
        " / S>Subtotal;Sum;150 / T>;Count;1 / T>Total;Sum;950 / T>;Count;3",
        "Region;Product;Sales / North;Pots;10 / North;Mugs;20 / S>North;All;30 / South;Pots;5 / South;Mugs;9"
        " / S>South;All;14 / T>All;All;44",
    ],
)
def test_groups(case):
    check(case)


@pytest.mark.parametrize(
    "case",
    [
        "Date;Text;Amount / B>2026-07-01;Opening balance;1000 / 2026-07-02;Sale;200 / 2026-07-03;Rent;-50"
        " / B>2026-07-31;Closing balance;1150",
        "Date;Text;Amount / B>31.07.2026;Endsaldo;1.150,00 / 03.07.2026;Miete;-50,00 / 02.07.2026;Verkauf;200,00"
        " / B>01.07.2026;Anfangssaldo;1.000,00",
        "Date;Text;Amount / B>2026-07-01;Iarmhéid tosaigh;1000 / 2026-07-02;Díol;200 / 2026-07-03;Cíos;-50"
        " / B>2026-07-31;Iarmhéid deiridh;1150",
        "Date;Text;Amount / B>;Start;1000 / 2026-07-02;Sale;200 / 2026-07-03;Rent;-50 / B>;End;1150",
        "Date;Text;Amount / B>2026-07-01;Opening balance;0.00 / 2026-07-02;Sale;200 / B>2026-07-31;Closing balance;200",
        "Date;Text;Amount / 2026-07-02;Sale;200 / 2026-07-03;Rent;-50 / B>2026-07-31;Closing balance;150",
        "Date;Text;Amount / B>;Balance b/f;1000 / 2026-07-02;Sale;200 / 2026-07-03;Rent;-50",
        "Date;Text;Amount / ?>2026-07-01;Opening balance;1000 / 2026-07-02;Sale;200 / 2026-07-03;Rent;-50",
        "Date;Text;Amount / B>2026-07-01;Opening balance;1000 / 2026-07-02;Sale;200 / B>2026-07-02;Carried forward;1200"
        " / B>2026-07-02;Brought forward;1200 / 2026-07-03;Rent;-50 / B>2026-07-31;Closing balance;1150",
        "Date;Text;Amount / B>2026-07-01;Opening balance;1000 / 2026-07-02;Sale;200 / 2026-07-03;Rent;-50"
        " / T>;Total;150 / B>2026-07-31;Closing balance;1150",
        "Date;Text;Out;In / B>2026-07-01;Solde initial;;1000 / 2026-07-02;Vente;;200 / 2026-07-03;Loyer;50;"
        " / B>2026-07-31;Solde final;;1150",
        "Date;Text;Out;In;Left / B>2026-07-01;Tús;;;1000 / 2026-07-02;Sale;;200;1200 / 2026-07-03;Rent;50;;1150",
        "Date;Text;Amount;Left / B>2026-07-31;Críoch;;1150 / 2026-07-03;Rent;-50;1150 / 2026-07-02;Sale;200;1200"
        " / B>2026-07-01;Tús;;1000",
        "Date;Text;Amount;Left / B>2026-07-01;Tús;1000;1000 / 2026-07-02;Sale;200;1200 / 2026-07-03;Rent;-50;1150"
        " / B>2026-07-31;Críoch;1150;1150",
        "Date;Text;Amount;Left / B>2026-07-01;Beginning balance;1000;1000 / 2026-07-02;Sale;200;1200",
        "Date;Text;Amount / B>2026-07-01;Opening balance; / 2026-07-02;Sale;200 / 2026-07-03;Rent;-50",
        "Text;Amount / B>期初余额;1000 / 销售;200 / 房租;-50 / B>期末余额;1150",
        ";Date;Amount;Balance / H>Bank / B>Beginning Balance;;;100 / ;2026-07-02;20;120 / ;2026-07-03;-5;115"
        " / S>Total for Bank;;15; / H>Loan / B>Beginning Balance;;;900 / ;2026-07-04;-30;870 / ;2026-07-09;-12;858"
        " / S>Total for Loan;;-42;",
        "Date;Name;Iban;Text;Amount / 2026-07-02;Ash;DE91;Fee;33 / 2026-07-03;Fir;DE21;Fee;27 / "
        " / B>2026-07-01;;;Anfangssaldo;1000 / B>2026-07-31;;;Endsaldo;2000",
        "Date;Text;Amount / B>2026-07-01;Previous statement;1000 / 2026-07-02;Sale;200 / B>2026-07-31;New balance;1200",
        "Date;Text;Amount / 2026-07-02;Sale;200 / 2026-07-03;Rent;-50 / B>2026-07-01;Opening balance;1000"
        " / B>2026-07-31;Closing balance;1150",
        "Data;Texto;Valor / 2026-07-02;Venda;200 / B>2026-07-02;Saldo do dia;1200 / 2026-07-03;Renda;-50"
        " / B>2026-07-03;Saldo do dia;1150 / 2026-07-04;Luz;-20 / B>2026-07-04;Saldo do dia;1130",
        # These only look like balances.
        "Date;Text;Amount;Left / 2026-07-01;Deposit;1000;1000 / 2026-07-02;Sale;200;1200 / 2026-07-03;Rent;-50;1150",
        "Day;Change;Users / 2026-07-01;;100 / 2026-07-02;5;105 / 2026-07-03;7;112",
        "Day;Ticker;Change;Price / 2026-07-01;KLN;;100 / 2026-07-02;KLN;5;105 / 2026-07-03;KLN;7;112",
        "Date;Text;Amount / 2026-07-01;Sale;90 / 2026-07-02;Balance transfer;200 / 2026-07-03;Rent;-50",
        "Brand;Sales / Asics;49 / Brooks;49 / New Balance;98",
        "Date;Text;Amount / ?>2026-07-01;Opening bal.;1000 / 2026-07-02;Sale;200 / 2026-07-03;Rent;-50",
        "Date;Text;Amount / 2026-07-01;Bal Harbour Shops;100 / 2026-07-02;Sale;200 / 2026-07-03;Rent;-50",
        "Date;Text;Amount / 2026-07-02;Sale;200 / ?>2026-07-15;Balance carried forward;1200 / 2026-07-20;Rent;-50",
        "Date;Text;Amount / 2026-07-02;Sale;200 / 2026-07-15;Balance transfer;1200 / 2026-07-20;Rent;-50",
    ],
)
def test_balances(case):
    check(case)


@pytest.mark.parametrize(
    "case",
    [
        "Step;n / a;1 / b;2 / c;3",
        "x;y / 1;1 / 2;2 / 3;3 / 6;6",
        "Name;Seats;Amount / Ash;1;49 / Fir;1;49 / Oak;2;98",
        "Plan;Seats;Price / Solo;1;49 / Duo;2;98 / Trio;3;147",
        "Id;Clicks;Cost / ad_1;40;12 / ad_2;20;5 / ad_3;60;17",
        "Date;Clicks;Cost / 2026-07-01;40;12 / 2026-07-02;20;5 / 2026-07-03;60;17",
        "Item;Amount / Pens;20 / Ink;35 / ?>Iomlán;55",
        "Date;Payee;Amount / 2026-07-01;Ash;49 / 2026-07-02;Fir;49 / 2026-07-03;Total Wine;98 / 2026-07-04;Oak;7",
        "Rep;Value / Ash;10 / Max;10 / T>Total;20",
        "Rep;Note;Value / Ash;new;10 / Fir;old;25 / Oak;;35 / Elm;;4 / Yew;;9",
        "Rep;Value / Ash;10 / Fir; / Oak;35 / Elm;",
        "Date;Account;Amount / 2026-07-01;Bank;70 / ;Sales;70 / 2026-07-02;Rent;45 / ;Bank;45",
        "Date;Kind;Amount / 2026-07-01;sale;10.50 / 2026-07-02;sale;7.25 / ?>2026-07-03;payout;17.75",
        "Quarter;Sales / Q1;100 / Q2;100 / Q3;200 / Q4;150",
        "Year;Sales / FY24;100 / FY25;100 / FY26;200",
        "Date;Payee;Litres / 2026-07-01;Total Energies;20 / 2026-07-02;Esso;35 / 2026-07-03;Total Energies;35"
        " / 2026-07-04;Shell;9",
        "Team;Heads / Kiln;2 / Shop;2 / All other teams;4",
        "Chapter;Pages / Intro;1 / Method;2 / Summary;3",
        "Gear;Qty / Ball;2 / Bat;2 / Net;4",
    ],
)
def test_rows_that_only_happen_to_add_up(case):
    check(case)


@pytest.mark.parametrize(
    "case",
    [
        ";Jul 2026;Aug 2026 / H>Income / Pots;100;110 / Classes;50;50 / S>Total Income;150;160 / T>Gross Profit;150;160"
        " / H>Expenses / Rent;40;40 / Clay;10;20 / S>Total Expenses;50;60 / T>Net Income;100;100"
        " /   / F>Monday, Oct 05, 2026 09:12:44 AM GMT-7",
        "Posten;2026 / Umsatz;1.000 / Material;-400 / T>Rohertrag;600 / Personal;-250 / Miete;-50 / T>Ergebnis;300",
        "Line;Amount / Revenue;1000 / Costs;600 / T>Profit;400",
        "Line;Jan;Feb / Ioncam;1003;1210 / Costais;600;655 / T>Brabús;403;555",
        "Mír;Suim / H>Ioncam / Potaí;100 / Ranganna;55 / S>Iomlán;155 / H>Costais / Cíos;40 / Cré;12 / S>Iomlán;52"
        " / T>Brabús;103",
        "Line;Actual;Budget / Plans;900;800 / Services;100;150 / Hosting;200;190 / Support;70;60"
        " / T>Gross profit;730;700 / Gross margin;73%;74% / Payroll;500;480 / Interest earned;5;4"
        " / T>Net income;235;224",
        "Code;Account;Oct 2026 / H>;Income / 4000;Pots;100 / 4100;Classes;55 / S>;Total Income;155 / H>;Costs"
        " / 6000;Rent;-40 / S>;Total Costs;-40 / T>;Net Profit;115",
        "Line;Q1;Q2 / S>Revenue;155;170 / Pots;100;110 / Classes;55;60 / S>Costs;52;61 / Rent;40;40 / Clay;12;21"
        " / T>Profit;103;109",
        ";Total / H>Assets / Bank;700 / Stock;300 / S>Total Assets;1000 / H>Liabilities and Equity / Loan;100"
        " / Equity;900 / S>Total Liabilities and Equity;1000",
        "Line;Jan;Feb / Revenue;1000;1100 / Hosting;200;210 / T>Gross profit;800;890 / Payroll;500;520 / Rent;50;50"
        " / S>Total opex;550;570 / T>EBITDA;250;320 / Headcount;4;5",
        "Line;Jan;Feb / H>Income / Pots;100;110 / Classes;50;55 / S>Total Income;150;165 / H>Expenses / Rent;40;40"
        " / Clay;10;20 / S>Total Expenses;50;60",
        "Line;Jan;Feb / Pots;100;110 / Classes;50;55 / S>Total Income;150;165 / Rent;40;40"
        " / Clay;10;20 / S>Total Expenses;50;60 / T>Net;100;105",
        "Month;Line;Amount / 2026-01;Pots;100 / 2026-01;Classes;55 / S>2026-01;Total Income;155 / 2026-01;Rent;40"
        " / T>2026-01;Net Income;115 / 2026-02;Pots;110 / 2026-02;Classes;50 / S>2026-02;Total Income;160"
        " / 2026-02;Rent;40 / T>2026-02;Net Income;120",
        "Line;Day;Amount / Sales;2026-01-31;100 / Sales;2026-02-28;110 / Rent;2026-01-31;40 / Rent;2026-02-28;40"
        " / T>Profit;2026-01-31;60 / T>Profit;2026-02-28;70",
        "Line;Oct / Revenue;100 / COGS;50 / T>Gross Profit;50 / Opex;25 / T>Net Income;25",
        "Line;Oct / H>Income / Sales;100 / S>Total Income;100 / H>Costs / Rent;0 / S>Total Costs;0 / T>Net Income;100",
        "Line;Jan;Feb / Opening cash;1000;1050 / Receipts;200;310 / Payments;150;170 / T>Closing cash;1050;1190",
    ],
)
def test_a_statement_keeps_its_totals(case):
    check(case, is_statement=True)


def test_a_row_that_the_user_calls_data_is_data():
    rows = [["Station", "Litres"], ["Shell", "20"], ["Esso", "35"], ["Total", "55"]]
    assert marks_of(sorted_table(rows)) == {2: "T"}
    assert marks_of(sorted_table(rows, ["total"])) == {}


def test_a_total_that_is_wrong_is_left_out_with_a_warning():
    table = sorted_table(
        [["Day", "Text", "Sum"], ["2026-07-01", "a", "20"], ["2026-07-02", "b", "35"], ["Total", "", "99"]]
    )
    assert marks_of(table) == {2: "T"}
    assert "do not add up" in table.caveats()[0]


NAMES = ["Ash", "Fir", "Oak", "Elm", "Yew", "Birch", "Alder", "Pine", "Larch", "Hazel"]
AMOUNTS = [
    lambda chance: str(chance.randrange(4)),
    lambda chance: str(chance.randrange(-3, 10)),
    lambda chance: str(chance.randrange(100)),
    lambda chance: chance.choice(["49", "49", "98", "147", "0"]),
    lambda chance: f"{chance.uniform(-50, 500):.2f}",
]


def plain_table(chance):
    makers = [lambda chance: chance.choice(NAMES)] * chance.randrange(3) + chance.choices(
        AMOUNTS, k=chance.randint(1, 4)
    )
    gaps = [chance.choice([0, 0, 0.1]) for _ in makers]
    key = chance.choice([lambda n: f"2026-07-{n % 28 + 1:02}", lambda n: f"in_{n}", str, lambda n: NAMES[n % 10]])
    rows = [
        [key(n), *("" if chance.random() < gap else make(chance) for make, gap in zip(makers, gaps, strict=True))]
        for n in range(chance.choice([2, 3, 4, 6, 12, 40]))
    ]
    return [[f"column {n}" for n in range(len(makers) + 1)], *rows]


@pytest.mark.parametrize("seed", range(4))
def test_plain_data_loses_no_row(seed):
    chance = random.Random(seed)
    for _ in range(150):
        rows = plain_table(chance)
        table = sorted_table(rows)
        assert not table.left_out and not table.is_statement, rows


def grouped_table(chance):
    """A report of random groups, in a random style, and the positions of its rows that are data."""
    word = chance.choice(["Total {}", "{} celkem", "Iomlán {}", "{}", ""])
    is_above, is_headed = chance.choice([(False, False), (False, True), (True, False)])
    columns = chance.randint(1, 3)
    rows, everything = [], []

    def total(label, parts):
        return [label, "", "", *(f"{sum(float(part[3 + k]) for part in parts):.2f}" for k in range(columns))]

    for name in chance.sample(NAMES, chance.randint(2, 6)):
        parts = [
            ["" if is_headed else name, f"2026-07-{chance.randint(1, 28):02}", chance.choice(["cash", "card"])]
            + [f"{chance.uniform(-50, 500):.2f}" for _ in range(columns)]
            for _ in range(chance.randint(1 if rows else 2, 6))
        ]
        everything += parts
        subtotal = total(word.format(name), parts)
        rows += [subtotal, *parts] if is_above else [*[[name]] * is_headed, *parts, subtotal]
        rows += [[]] * (chance.random() < 0.2)
    grand = total(word.format("").strip(), everything)
    rows = chance.choice([rows, [*rows, grand], [grand, *rows]])
    data = {position for position, row in enumerate(rows) if row[1:] and row[1]}
    return [["Who", "Day", "How", *(f"Sum {k}" for k in range(columns))], *rows], data


@pytest.mark.parametrize("seed", range(4))
def test_a_report_in_any_style_keeps_just_its_data(seed):
    chance = random.Random(seed)
    for _ in range(60):
        rows, data = grouped_table(chance)
        table = sorted_table(rows)
        assert {line.position for line in table.lines if line not in table.verdicts.kinds} == data, rows
        assert not table.caveats(), rows
