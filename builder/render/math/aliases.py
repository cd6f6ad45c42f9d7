"""The commands of KaTeX and MathJax that can be defined as macros over those of math-core."""

from builder.render.math.macros import Macro, parse_macro

_DEFINITIONS = {
    **dict.fromkeys((r"\allowbreak", r"\nobreak", r"\hfill", r"\centering"), ""),
    **dict.fromkeys((r"\class", r"\cssId", r"\style"), "{#2}"),
    **{f"\\{name}": rf"\begin{{{name}}}#1\end{{{name}}}" for name in ("matrix", "pmatrix", "cases")},
    **dict.fromkeys((r"\mbox", r"\hbox", r"\textnormal", r"\textup", r"\textmd"), r"\text"),
    **dict.fromkeys((r"\cr", r"\newline"), r"\\"),
    **dict.fromkeys((r"\pmb", r"\bm"), r"\boldsymbol"),
    **dict.fromkeys((r"\mathds", r"\mathbbm"), r"\mathbb"),
    **dict.fromkeys((r"\mathnormal", r"\vcenter", r"\ensuremath"), "{#1}"),
    **dict.fromkeys((r"\dotsc", r"\dotso", r"\mathellipsis"), r"\ldots"),
    **dict.fromkeys((r"\dotsb", r"\dotsm", r"\dotsi"), r"\cdots"),
    **dict.fromkeys((r"\sdot", r"\centerdot"), r"\cdot"),
    **dict.fromkeys((r"\intop", r"\smallint"), r"\int"),
    **{f"\\{name}": rf"\text{{{name}}}" for name in ("TeX", "LaTeX", "KaTeX")},
    **{f"\\{name}": rf"\math{name}{{\text{{#1}}}}" for name in ("llap", "rlap", "clap")},
    **{f"\\small{name}": f"\\{name}" for name in ("setminus", "frown", "smile")},
    **{f"\\thick{name}": f"\\{name}" for name in ("sim", "approx")},
    **{f"\\{negation}short{name}": f"\\{negation}{name}" for negation in ("", "n") for name in ("mid", "parallel")},
    r"\substack": r"\begin{subarray}{c}#1\end{subarray}",
    r"\displaylines": r"\begin{gathered}#1\end{gathered}",
    r"\eqalign": r"\begin{aligned}#1\end{aligned}",
    r"\cancelto": r"{\cancel{#2}}^{#1}",
    r"\framebox": r"\fbox",
    r"\strut": r"\mathstrut",
    r"\textdegree": r"\degree",
    r"\textsl": r"\textit",
    r"\textunderscore": r"\_",
    r"\*": "*",
    r"\hdashline": r"\hline",
    r"\nicefrac": "{}^{#1}/_{#2}",
    r"\textdollar": r"\$",
    r"\rq": r"\prime",
    r"\underbar": r"\underline",
    r"\varpropto": r"\propto",
    r"\varlimsup": r"\mathop{\overline{\mathrm{lim}}}",
    r"\varliminf": r"\mathop{\underline{\mathrm{lim}}}",
    r"\varinjlim": r"\mathop{\underrightarrow{\mathrm{lim}}}",
    r"\varprojlim": r"\mathop{\underleftarrow{\mathrm{lim}}}",
    # KaTeX follows older versions of mathtools, in which a single q means a minus sign.
    r"\coloneq": r"\colonminus",
    r"\Coloneq": r"\coloncolonminus",
    r"\eqcolon": r"\minuscolon",
    r"\Eqcolon": r"\minuscoloncolon",
}
ALIASES = {name: parse_macro(body) for name, body in _DEFINITIONS.items()}
# MathJax loads an extension with `\require`. A command of one that is not built in is an error where it is used.
ALIASES |= dict.fromkeys((r"\require", r"\vspace"), Macro([], arity=1))
