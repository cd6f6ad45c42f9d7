"""Makes the theme's two math fonts from STIX Two Math 2.11. Needs fontTools and Brotli.

Usage: python .tools/make_math_fonts.py STIXTwoMath-Regular.ttf
"""

import sys
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont

ROOT = Path(__file__).parent.parent
FONTS = ROOT / "templates/assets/fonts"


def adapt_to_chromium(font: TTFont) -> None:
    names = font.getBestCmap().copy()
    # Chromium does not pick the script forms of primes, without which they are small and high.
    for table in font["cmap"].tables:
        for code in set(map(ord, "′″‴⁗")) & table.cmap.keys():
            table.cmap[code] = f"{names[code]}.ssty"
    # It does not stretch the combining tilde, so its sizes go to the spacing one.
    math = font["MATH"].table
    variants = math.MathVariants
    parts = dict(zip(variants.HorizGlyphCoverage.glyphs, variants.HorizGlyphConstruction, strict=True))
    parts[names[ord("˜")]] = parts[names[0x303]]
    # The head of → has its connector on the wrong side, so no arrow that ends in it can be assembled.
    for arrow in "→↔↦":
        head = parts[names[ord(arrow)]].GlyphAssembly.PartRecords[-1]
        head.StartConnectorLength, head.EndConnectorLength = head.EndConnectorLength, head.StartConnectorLength
    variants.HorizGlyphCoverage.glyphs = sorted(parts, key=font.getGlyphID)
    variants.HorizGlyphConstruction = [parts[glyph] for glyph in variants.HorizGlyphCoverage.glyphs]
    variants.HorizGlyphCount = len(parts)
    # It applies these to single letters too, which leaves scripts and arrows' labels far from their base.
    math.MathConstants.SuperscriptBaselineDropMax.Value = 330
    math.MathConstants.SubscriptBaselineDropMin.Value = 50
    math.MathConstants.StretchStackTopShiftUp.Value = 560


def save(source: str, name: str, text: str | None) -> None:
    font = TTFont(source, recalcTimestamp=False)
    adapt_to_chromium(font)
    subsetter = subset.Subsetter(
        subset.Options(layout_features=[] if text else ["ss01"], hinting=False, name_IDs=["*"])
    )
    subsetter.populate(unicodes=map(ord, text) if text else font.getBestCmap())
    subsetter.subset(font)
    font.flavor = "woff2"
    font.save(FONTS / name)


if __name__ == "__main__":
    common = (ROOT / "builder/render/math/common-characters.txt").read_text(encoding="utf-8")
    save(sys.argv[1], "stix-two-math-common.woff2", common)
    save(sys.argv[1], "stix-two-math.woff2", None)
