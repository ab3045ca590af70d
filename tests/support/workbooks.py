"""Reads an exported workbook back with a library that did not write it."""

from io import BytesIO

import openpyxl


class Opened:
    def __init__(self, content):
        self.content = content
        self.formulas = openpyxl.load_workbook(BytesIO(content))
        self.values = openpyxl.load_workbook(BytesIO(content), data_only=True)

    def at(self, sheet, row, column):
        """The address of a cell, by its row's label and its column's heading."""
        page = self.values[sheet]
        letter = next(cell.column_letter for cell in page[4] if cell.value == column)
        return f"{letter}{next(cell.row for cell in page['A'][4:] if cell.value == row)}"

    def value(self, sheet, row, column):
        return self.values[sheet][self.at(sheet, row, column)].value

    def formula(self, sheet, row, column):
        return self.formulas[sheet][self.at(sheet, row, column)].value

    def text(self, sheet):
        return "\n".join(str(value) for row in self.values[sheet].values for value in row if value is not None)

    def cells(self):
        return [cell for page in self.formulas for row in page.iter_rows() for cell in row if cell.value is not None]

    def with_value(self, sheet, row, column, value):
        """As it is once someone has typed a number into it."""
        import formualizer

        book, changed = openpyxl.load_workbook(BytesIO(self.content)), BytesIO()
        book[sheet][self.at(sheet, row, column)] = value
        book.save(changed)
        return Opened(formualizer.recalculate_xlsx_bytes(changed.getvalue())["bytes"])
