"""An equation on one line. Its parts are set apart only by their places, so one half would otherwise read as 12."""

from agent.documents.word.markup import Element, children, find, name_of, value

SIGNS = {"den": "/", "sup": "^", "sub": "_", "lim": "_"}
ROWS = ("oMathPara", "eqArr", "m")


def linear(element: Element | None) -> str:
    if element is None:
        return ""
    name = name_of(element)
    if name == "t":
        return str(element.text or "")
    if name == "d":
        opening, closing = value(element, "dPr", "begChr"), value(element, "dPr", "endChr")
        inside = "; ".join(map(linear, children(element, "e")))
        return f"{opening or '('}{inside}{closing or ')'}"
    if name == "rad":
        degree = linear(find(element, "deg"))
        return f"{f'[{degree}]' if degree else ''}√({linear(find(element, 'e'))})"
    if name == "nary":
        limits = linear(find(element, "sub")) + linear(find(element, "sup"))
        return f"{value(element, 'naryPr', 'chr') or '∫'}{limits}({linear(find(element, 'e'))})"
    parts = [text for text in map(linear, element) if text]
    if name in (*ROWS, "mr"):
        return "; ".join(parts)
    text = "".join(parts)
    if name == "num":
        return f"({text})"
    return f"{SIGNS[name]}({text})" if name in SIGNS and text else text
