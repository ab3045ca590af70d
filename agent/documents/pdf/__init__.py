"""What a PDF holds besides the text of its pages. `form.py` is the way in."""
