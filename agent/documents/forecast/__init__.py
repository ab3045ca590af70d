"""A cash forecast: a declared model, which the workbook's engine calculates into facts that rest on assumptions."""
