"""How comments and literals are spelled, for files that no grammar reads.

A Pygments lexer is made to colour text, and guesses where it must: it takes the `//` of
`#define HOME "http://a"` for a comment. So it is believed only where the lexicon agrees.
"""

from typing import NamedTuple


class Lexicon(NamedTuple):
    """At each place of a text, the patterns are tried in this order. All else is plain code."""

    lexer: str
    """The name of a Pygments lexer."""
    comment: str
    literals: tuple[str, ...]
    """Stretches that are stepped over: nothing in one starts a comment."""
    doubts: tuple[str, ...]
    """What may start something that the lexicon cannot follow. No comment of the file is sure."""
    forbidden: str = ""
    """A doubt that counts inside comments and literals too."""


_BLOCK = r"/\*(?s:.*?)\*/"
_UNNESTED_BLOCK = r"/\*(?:[^*/]|\*(?!/)|/(?!\*))*+\*/"
_SLASH_COMMENT = rf"//.*|{_BLOCK}"
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_CHARACTER = r"'(?:[^'\\\n]|\\.)*+'"
_OPENING = r"""["']|/\*"""

# A backslash at the end of a line joins it to the next before anything else is read.
_SPLICE = r"\\[^\S\n]*\n"
_C_DIRECTIVE = r"(?:include\w*|import|embed|dependency|__has_\w+)\b"
_C_NUMBER = r"(?<![\w$])\d(?:[eEpP][+-]|[\w.$])*+"
# Compilers differ on a digit separator and on a stray quote, but only up to the end of the line.
_C_REST_OF_LINE = rf'(?:(?!/\*|R"|{_SPLICE}).)*+$'
# A directive goes on after a comment of several lines, which blanking it would not show.
_C_BLOCK = rf"/\*.*?\*/|(?>{_BLOCK})(?=[ \t]*$)"
C = Lexicon(
    "c",
    # C89 reads `//*` as a division before a block comment.
    comment=rf"//(?!\*)(?:{_SPLICE}|.)*+|{_C_BLOCK}",
    literals=(
        _BLOCK,
        r'"(?:[^"\\\n]|\\\n|\\.)*+"',
        _CHARACTER,
        rf"{_C_NUMBER}(?!')",
        rf"""(?:{_C_NUMBER}'|["']){_C_REST_OF_LINE}""",
    ),
    doubts=(
        _OPENING,
        rf'(?<![\w$])(?:u8|[uUL])?R"|{_C_NUMBER}',
        rf"//|\\(?![\nuU])|/{_SPLICE}|\w(?:{_SPLICE})+[\w'\"]",
        # The name of a header is no string, and may hold anything.
        rf"""\b{_C_DIRECTIVE}(?:[^\S\n]|\()*+(?:/\*|\\|<[^>\n]*?(?:/[/*]|['"\\])|"[^"\n]*\\)""",
        # Clang reads these lines as plain text.
        rf"(?:#|%:|\?\?=)(?:[^\S\n]|{_SPLICE})*+(?:/\*|(?:error|warning|pragma)\b"
        rf'(?:{_SPLICE}|.)*?(?:/\*(?!.*\*/)|\b(?:u8|[uUL])?R"))',
    ),
    forbidden=rf"\?\?[/']|\*(?:{_SPLICE})+/|\\{_SPLICE}|\\[^\S\n]+\n",
)
CPP = C._replace(
    lexer="cpp",
    comment=rf"//(?:{_SPLICE}|.)*+|{_C_BLOCK}",
    literals=(
        r"""(?<![\w$"'\x80-\U0010ffff])(?:u8|[uUL])?R"(?P<tag>\w{0,16})\((?s:.*?)\)(?P=tag)\"""",
        *C.literals,
    ),
    doubts=(*C.doubts, r'R"'),
)

_CSHARP_HOLE = r"""\{\{|\{(?:[^{}"'/\\\n$@]|/(?![/*])|(?<=[(\[, ])"[^"\\\n{}]*+"(?!"))*+\}"""
CSHARP = Lexicon(
    "csharp",
    # In a branch of `#if` that is not taken, a directive counts even inside these.
    comment=r"//.*|/\*(?:.|\n(?!\s*#))*?\*/",
    literals=(
        r"#.*",
        r'(?P<quotes>"{3,}+)(?:.|\n(?!\s*#))*?(?P=quotes)',
        r'@"(?:[^"\n]|""|\n(?!\s*#))*+"',
        rf'\$(?!""")"(?:[^"\\\n{{]|\\[^{{\n]|{_CSHARP_HOLE})*+"',
        rf'(?:\$@|@\$)"(?:[^"\n{{]|""|{_CSHARP_HOLE})*+"',
        rf'(?!"""){_STRING}',
        _CHARACTER,
    ),
    doubts=(_OPENING, r'[$@]+"'),
)

CSS = Lexicon(
    "css",
    comment=_BLOCK,
    literals=(_STRING, _CHARACTER, r"""(?i:url)\((?:(?!/\*)[^)"'\\])*+\)""", r"\\[^\w\n]"),
    doubts=(_OPENING, r"""(?i:url)\((?!\s*["'])""", r"\\(?!9|3\d)|//"),
)

GO = Lexicon("go", _SLASH_COMMENT, (_STRING, _CHARACTER, r"`[^`]*+`"), (_OPENING, "`"))

JAVA = Lexicon(
    "java",
    comment=_SLASH_COMMENT,
    literals=(r'"""(?s:\\.|[^\\])*?"""', rf'(?!"""){_STRING}', _CHARACTER),
    doubts=(_OPENING,),
    # The compiler turns these into line ends, quotes, `*`, `/` and `\` before it reads on.
    forbidden=r"\\u+00(?i:0[ad]|2[27af]|5c)|(?<!\\)(?:\\\\)*+\\\{",
)

PHP = Lexicon(
    "php",
    comment=rf"(?!\A)(?:(?://|#(?!\[))(?:(?!\?>).)*+|{_BLOCK})",
    literals=(
        # The page around the code. Whether a bare `<?` ends it is a setting of the server.
        r"(?:\A|\?>)(?:[^<]|<(?!\?))*+(?:<\?php\s|<\?=|\Z)",
        r"(?!\A)'(?s:[^'\\]|\\.)*+'",
        r"""(?!\A)"(?s:[^"\\{$]|\\.|\{(?!\$)|\$(?!\{)|\{\$(?:[\w$>()\[\]-]|'\w*+')*+\})*+\"""",
    ),
    doubts=(_OPENING, r"\A|\?>|`|<<<|(?i:__halt_compiler)"),
)

RUST = Lexicon(
    "rust",
    comment=rf"//.*|{_UNNESTED_BLOCK}",
    literals=(
        r"""(?<![\w"'#\x80-\U0010ffff])[bc]?r(?P<hashes>#*+)"(?s:.*?)"(?P=hashes)""",
        r'"(?s:[^"\\]|\\.)*+"',
        r"'(?:[^'\\\n]|\\.[\w{}]*+)'",
        r"""'\w++(?!['"#])""",
    ),
    doubts=(_OPENING, r'r#*"'),
)


def _template(depth: int) -> str:
    """A template literal whose holes hold no slash, and nest only so deep."""
    code = rf"""[^{{}}`'"/]|{_STRING}|{_CHARACTER}"""
    inner = f"|{_template(depth - 1)}" if depth else ""
    hole = rf"\$\{{(?:{code}{inner}|\{{(?:{code})*+\}})*+\}}"
    return rf"`(?:[^`\\$]|\\(?s:.)|\$(?!\{{)|{hole})*+`"


TYPESCRIPT = Lexicon(
    "typescript",
    comment=_SLASH_COMMENT,
    literals=(
        _STRING,
        _CHARACTER,
        _template(depth=2),
        # Only a parser can tell a division from a regular expression, which ends on its line.
        r"/(?!\*)(?=[^/\n]*+$)",
        r"/(?!\*)(?:(?!/\*|\\$)[^`\n])*+$",
    ),
    doubts=(r"""["'`/]""",),
)

# Docker's own lexer misses indented comments. In a here-document, `#` starts none.
DOCKERFILE = Lexicon("bash", "#.*", (r"[^ \t\n#].*",), (), forbidden="<<")

# Windows PowerShell may read a character beyond ASCII as a curly quote, which ends a string.
_WIDE = r"\x80-\U0010ffff"
_PLAIN_CALL = rf"""[^()"'#`\n{_WIDE}]"""
_EXPANSION = (
    rf"`[^{_WIDE}]|\$(?![({{])|\$\{{[\w:()]*+\}}"
    rf"""|\$\((?:{_PLAIN_CALL}|'{_PLAIN_CALL}*+'|\({_PLAIN_CALL}*+\))*+\)"""
)
POWERSHELL = Lexicon(
    "powershell",
    # Inside a word, `#` is a character like any other.
    comment=r"(?<![^ \t\n])(?<!`\s)(?:#.*|<#(?s:.*?)#>)",
    literals=(
        rf"(?<![^ \t\n(])(?<!`\s)@'[ \t]*(?=\n)[^{_WIDE}]*?\n'@",
        rf'(?<![^ \t\n(])(?<!`\s)@"[ \t]*(?=\n)(?:[^`${_WIDE}]|(?!`\n){_EXPANSION})*?\n"@',
        rf"'[^'{_WIDE}]*+'",
        rf'"(?:[^"`${_WIDE}]|{_EXPANSION})*+"',
        rf"`[^{_WIDE}]",
        r"\$\{[\w:()]*+\}",
    ),
    doubts=(rf"""["'#`{_WIDE}]|@["']|\$\{{""",),
    # After `--%`, the rest of a line is passed on as it is.
    forbidden="-`?-`?%",
)

# One suffix serves every dialect and client, so a comment must be one to them all.
_SQL_WORDS = r"""(?:(?!/\*|\$\w*\$)[^'"`\[\n]|'[^'"`\\\n$]*+')*+$"""
_SQL_UNTAGGED = r"\$(?!\w*\$)"
SQL = Lexicon(
    "sql",
    comment=rf"--(?=[ \t\n]).*|(?!/\*M?!){_UNNESTED_BLOCK}",
    literals=(
        r"(?<![qQ])(?!''')'(?:[^'\\]|\\[^']|'')*+'",
        r'(?!""")"(?:[^"\\]|\\[^"]|"")*+"',
        r"`[\w .]*+`",
        r"""\[(?:[\w\s.,:+*()]|-(?!-)|'[^'\]\\]*+')*+\](?!\])""",
        # PostgreSQL's dollar quotes, if they leave no string open for a dialect that has none.
        rf"""(?<![\w$])(?P<tag>\$(?!\d)\w*\$)(?:--[ \t][^\n$]*+$|[^'"`$/]|/(?!\*)|{_SQL_UNTAGGED}"""
        rf"""|'(?:[^'\n\\$]|{_SQL_UNTAGGED})*+'|"[^"\n\\$]*+")*+(?P=tag)""",
        # A comment or a client's command to some, and code to others.
        rf"(?:--|#|//|\\|^[ \t]*(?:[.!:]|(?i:rem|remark|prompt|host|system)\b)){_SQL_WORDS}",
    ),
    doubts=(
        _OPENING,
        r"[`\[#\\]|--|//|\$\w*\$",
        r"^[ \t]*(?:[.!:]|(?i:rem|remark|prompt|host|system|delimiter)\b)|(?i:\bstdin\b)",
    ),
    forbidden=r"\{[{%]|<%",
)

TOML = Lexicon(
    "toml",
    comment="#.*",
    literals=(
        r'"""(?s:\\.|[^\\])*?"{3,5}',
        r"'''(?s:.*?)'{3,5}",
        rf'(?!"""){_STRING}',
        r"(?!''')'[^'\n]*+'",
    ),
    doubts=(r"""["']""",),
)

XML = Lexicon(
    "xml",
    comment=r"<!--(?!-?>)(?:[^-]|-(?!-))*+-->",
    literals=(
        r"<!\[CDATA\[(?s:.*?)\]\]>",
        r"<\?(?s:.*?)\?>",
        r"""<(?:!DOCTYPE|[\w/])(?:[^<>"'\[]|"[^<"]*+"|'[^<']*+')*+>""",
    ),
    doubts=("<",),
    forbidden=r"""\A<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf-?(?:8|16)|iso-8859-|us-ascii))""",
)
