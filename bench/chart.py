"""Charts, as SVG."""

import html
import math

LABEL_WIDTH, PLOT_WIDTH, ROW_HEIGHT, TOP = 130, 480, 20, 44
PLOT_HEIGHT = 300
COLOURS = ["#e8a33d", "#999999", "#336791"]


def document(title: str, width: int, height: int, parts: list[str]) -> str:
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LABEL_WIDTH}" y="24" font-size="14" font-weight="bold">{html.escape(title)}</text>',
    ]
    return "\n".join([*head, *parts, "</svg>", ""])


def bar_chart(title: str, ratios: dict[str, float]) -> str:
    most = math.ceil(max(ratios.values()))
    bottom = TOP + ROW_HEIGHT * len(ratios)

    def x(ratio: float) -> float:
        return round(LABEL_WIDTH + PLOT_WIDTH * ratio / most, 1)

    parts = []
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y = TOP + ROW_HEIGHT * row
        parts += [
            f'<text x="{LABEL_WIDTH - 8}" y="{y + 12}" text-anchor="end">{html.escape(name)}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{y}" width="{x(ratio) - LABEL_WIDTH:.1f}" height="15" fill="#336791"/>',
            f'<text x="{x(ratio) + 5}" y="{y + 12}">{ratio:.1f}x</text>',
        ]
    parts += [
        f'<line x1="{x(1)}" x2="{x(1)}" y1="{TOP - 6}" y2="{bottom + 2}" stroke="#e8a33d" stroke-width="2"/>',
        f'<text x="{x(1)}" y="{bottom + 18}" text-anchor="middle">stock</text>',
    ]
    return document(title, LABEL_WIDTH + PLOT_WIDTH + 50, bottom + 30, parts)


def powers_of_ten(values: list[float]) -> range:
    return range(math.floor(math.log10(min(values))), math.ceil(math.log10(max(values))) + 1)


def line_chart(title: str, across: str, lines: dict[str, dict[int, float]]) -> str:
    """Milliseconds against a size, both on logarithmic axes."""
    sizes = powers_of_ten([size for line in lines.values() for size in line])
    times = powers_of_ten([ms for line in lines.values() for ms in line.values()])
    right, bottom = LABEL_WIDTH + PLOT_WIDTH, TOP + PLOT_HEIGHT

    def x(power: float) -> float:
        return round(LABEL_WIDTH + PLOT_WIDTH * (power - sizes[0]) / (len(sizes) - 1), 1)

    def y(power: float) -> float:
        return round(bottom - PLOT_HEIGHT * (power - times[0]) / (len(times) - 1), 1)

    parts = [f'<text x="{right - PLOT_WIDTH / 2}" y="{bottom + 38}" text-anchor="middle">{html.escape(across)}</text>']
    parts += [f'<text x="{x(power)}" y="{bottom + 18}" text-anchor="middle">{10**power:,}</text>' for power in sizes]
    for power in times:
        parts += [
            f'<line x1="{LABEL_WIDTH}" x2="{right}" y1="{y(power)}" y2="{y(power)}" stroke="#e5e5e5"/>',
            f'<text x="{LABEL_WIDTH - 8}" y="{y(power) + 4}" text-anchor="end">{10**power:,g} ms</text>',
        ]
    for row, ((name, line), colour) in enumerate(zip(lines.items(), COLOURS)):
        points = " ".join(f"{x(math.log10(size))},{y(math.log10(ms))}" for size, ms in line.items())
        parts += [
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2.5"/>',
            f'<text x="{right + 12}" y="{TOP + ROW_HEIGHT * (row + 1)}" fill="{colour}">{html.escape(name)}</text>',
        ]
    return document(title, right + 100, bottom + 50, parts)
