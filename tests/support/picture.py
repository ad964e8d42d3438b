"""A terminal's screen as an SVG picture that needs no font or file from elsewhere."""

from itertools import groupby
from xml.sax.saxutils import escape

_WIDTH, _HEIGHT, _MARGIN = 8.43, 18, 12
_BACKGROUND = "#14171c"
_COLOURS = {
    "default": "#dde2e9",
    "red": "#ff7b72",
    "green": "#6fd587",
    "brown": "#e8bd55",
    "blue": "#6cb6ff",
    "magenta": "#dc9cff",
    "cyan": "#5ed3dc",
}
_FONTS = "ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace"
# Drawn as shapes, since fonts leave gaps between them: the top and the height, as parts of a cell.
_SHAPES = {block: (1 - n / 8, n / 8) for n, block in enumerate("▁▂▃▄▅▆▇█", 1)}
_SHAPES |= {"─": (0.5, 1 / _HEIGHT)}


def svg(screen):
    width, height = round(screen.columns * _WIDTH) + 2 * _MARGIN, screen.lines * _HEIGHT + 2 * _MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'font-family="{_FONTS}" font-size="14" xml:space="preserve" style="white-space:pre">',
        "<title>The lidar-harness dashboard</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="{_BACKGROUND}"/>',
    ]
    for row in range(screen.lines):
        column = 0
        for _, run in groupby((screen.buffer[row][x] for x in range(screen.columns)), _look):
            cells = list(run)
            parts += _draw(cells, _MARGIN + column * _WIDTH, _MARGIN + row * _HEIGHT)
            column += len(cells)
    return "\n".join([*parts, "</svg>", ""])


def _look(cell):
    # A character outside ASCII may come from another font, so it is placed by itself.
    return cell._replace(data="ascii" if cell.data and cell.data.isascii() else cell.data)


def _draw(cells, x, y):
    first, words = cells[0], "".join(cell.data for cell in cells)
    colour = _COLOURS[first.fg]
    faint = ' opacity=".58"' if first.italics else ""
    if first.reverse or first.data in _SHAPES:
        top, height = _SHAPES.get(first.data, (0, 1))
        yield (
            f'<rect x="{x:.1f}" y="{y + top * _HEIGHT:.1f}" width="{len(cells) * _WIDTH + 0.3:.1f}" '
            f'height="{height * _HEIGHT:.1f}" fill="{colour}" shape-rendering="crispEdges"{faint}/>'
        )
    if first.data in _SHAPES or not (shown := words.strip()):
        return
    x += (len(words) - len(words.lstrip())) * _WIDTH
    style = faint + ' font-weight="bold"' * first.bold + ' text-decoration="underline"' * first.underscore
    if len(shown) > 1:
        style += f' textLength="{len(shown) * _WIDTH:.1f}"'
    fill = _BACKGROUND if first.reverse else colour
    yield f'<text x="{x:.1f}" y="{y + 13.5}" fill="{fill}"{style}>{escape(shown)}</text>'
