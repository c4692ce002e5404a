"""What Quorum knows about each language. Supporting another one is a row of this table."""

from typing import NamedTuple

from quorum.languages import lexicons
from quorum.languages.lexicons import Lexicon


class Language(NamedTuple):
    """Node kinds are the grammar's. Patterns stay strings, so only those in use are compiled."""

    suffixes: str
    marker: str
    """Pattern: text without it holds no comment."""
    comments: str = "comment"
    docstrings: bool = False
    """Whether a string that stands alone as a statement is prose."""
    directive: str = ""
    """Pattern: a line of a comment that a compiler or a build tool acts on."""
    hazard: str = ""
    """Pattern: the real language may end or run a comment that holds it, unlike the grammar."""
    code_comments: tuple[str, ...] = ()
    """Patterns: each a stretch of the file in which all comments are code."""
    has_grammar: bool = True
    misreads_comments: bool = False
    """Whether the grammar takes some code for a comment, in a file that it parses cleanly."""
    lexicon: Lexicon | None = None
    """For a file that no grammar reads. None where only a parser can tell what is a comment."""

    functions: str = ""
    classes: str = ""
    decorators: str = ""
    """Kinds that belong to the definition below them, where the grammar keeps them outside it."""
    imports: str = ""
    """Pattern: how a top-level statement starts that brings in other code."""


_SLASH = r"/[/*]"
_TEMPLATE_TAG = r"\{[{%]|<%"
_ENCODING = r"\A(?:.*\n)??.*coding[:=]"

_JAVASCRIPT = Language(
    ".js .jsx .mjs .cjs",
    _SLASH,
    directive=r"^///\s*<(reference|amd)|^//[#@] source\w*URL=|@jsx\w*\s|\bwebpack[A-Z]\w+:|@vite-",
    functions="function_declaration generator_function_declaration method_definition"
    " function_expression generator_function arrow_function",
    classes="class_declaration class",
    imports=r"import\s|(const|let|var)\s[^=]{1,2000}=\s*require\(",
    decorators="decorator",
)
_TYPESCRIPT = _JAVASCRIPT._replace(
    suffixes=".ts .mts .cts",
    classes="class_declaration class abstract_class_declaration interface_declaration",
)
_C = Language(
    ".c",
    _SLASH,
    hazard=r"(?:\\|\?\?/)[^\S\n]*(?:\n|\Z)",
    # It starts a comment inside the string of `#define OPEN "/*"`.
    misreads_comments=True,
    lexicon=lexicons.C,
    functions="function_definition preproc_function_def",
    classes="struct_specifier union_specifier",
    imports=r"#\s*include",
)

LANGUAGES = {
    "python": Language(
        ".py .pyi .pyw",
        "#",
        docstrings=True,
        directive=r"^# ?(cython|distutils):",
        code_comments=(_ENCODING, r"# /// (?<!.# /// )[\w-]+\n(?:#(?! ///).*\n)*+# ///$"),
        functions="function_definition",
        classes="class_definition",
        imports=r"(import|from)\s",
        decorators="decorator",
    ),
    "javascript": _JAVASCRIPT,
    "typescript": _TYPESCRIPT._replace(lexicon=lexicons.TYPESCRIPT),
    "tsx": _TYPESCRIPT._replace(suffixes=".tsx"),
    "go": Language(
        ".go",
        _SLASH,
        directive=r"^//(go:\w|export |extern )|^/[/*]line |^// ?\+(build |kubebuilder:)",
        code_comments=(r'(?s)\A.*^[ \t]*+(?:import[ \t(]*+)?"C"',),
        lexicon=lexicons.GO,
        functions="function_declaration method_declaration",
        classes="type_spec",
        imports=r"(import|package)\s",
    ),
    "java": Language(
        ".java",
        _SLASH,
        comments="line_comment block_comment",
        directive=r"^//(DEPS|REPOS|SOURCES) ",
        hazard=r"\\u",
        lexicon=lexicons.JAVA,
        functions="method_declaration constructor_declaration",
        classes="class_declaration interface_declaration enum_declaration record_declaration"
        " annotation_type_declaration",
        imports=r"(import|package)\s",
    ),
    "ruby": Language(
        ".rb .rake .gemspec .ru",
        r"#|^=begin",
        directive=r"^#[ *-]*+frozen.string.literal: *(true|false)[ *-]*$",
        code_comments=(_ENCODING,),
        functions="method singleton_method",
        classes="class module",
        imports=r"require",
    ),
    "php": Language(
        ".php .phtml",
        rf"{_SLASH}|#",
        # Frameworks read routes and access rules from annotations.
        directive=r"^[\s/*]*@[A-Z][\w\\]*(\(|[\s*/]*$)",
        hazard=r"\?>",
        lexicon=lexicons.PHP,
        functions="function_definition method_declaration",
        classes="class_declaration interface_declaration trait_declaration enum_declaration",
        imports=r"use\s|namespace [^{]*$|require|include",
    ),
    "csharp": Language(
        ".cs",
        _SLASH,
        hazard=r"\n\s*#",
        lexicon=lexicons.CSHARP,
        functions="method_declaration constructor_declaration local_function_statement",
        classes="class_declaration interface_declaration struct_declaration record_declaration",
        imports=r"(global )?using\s",
    ),
    "rust": Language(
        ".rs",
        _SLASH,
        comments="line_comment block_comment",
        lexicon=lexicons.RUST,
        functions="function_item macro_definition",
        classes="impl_item trait_item struct_item enum_item",
        imports=r"(pub\S* )?use\s",
        decorators="attribute_item",
    ),
    "c": _C,
    # The C++ grammar reads most C as well, and a `.h` file may be either.
    "cpp": _C._replace(
        suffixes=".cc .cpp .cxx .h .hh .hpp .hxx",
        lexicon=lexicons.CPP,
        classes="class_specifier struct_specifier union_specifier",
    ),
    "bash": Language(".sh .bash", "#", directive=r"^#(SBATCH|PBS|\$) "),
    "yaml": Language(".yml .yaml", "#", directive=r"^#(cloud-config|@)", hazard=_TEMPLATE_TAG),
    "css": Language(".css", _SLASH, lexicon=lexicons.CSS),
    "dart": Language(".dart", _SLASH, "comment block_comment documentation_block_comment"),
    "elixir": Language(".ex .exs", "#"),
    "haskell": Language(".hs", r"--|\{-", "comment haddock"),
    "hcl": Language(".tf .tfvars .hcl", rf"{_SLASH}|#"),
    "kotlin": Language(".kt .kts", _SLASH, "line_comment multiline_comment"),
    "lua": Language(".lua", "--"),
    "nix": Language(".nix", r"#|/\*"),
    "scala": Language(".scala .sbt", _SLASH, "comment block_comment", directive="^//> "),
    "solidity": Language(".sol", _SLASH),
    "swift": Language(".swift", _SLASH, "comment multiline_comment", directive="swift-tools-"),
    "zig": Language(".zig", "//"),
    "dockerfile": Language(
        ".dockerfile .containerfile",
        "#",
        directive=r"(?i)^#\s*(syntax|escape|check)\s*=",
        hazard=_TEMPLATE_TAG,
        has_grammar=False,
        lexicon=lexicons.DOCKERFILE,
    ),
    "powershell": Language(
        ".ps1 .psm1 .psd1",
        "#",
        hazard=r"\A#(?i:requires)\s",
        has_grammar=False,
        lexicon=lexicons.POWERSHELL,
    ),
    "sql": Language(
        ".sql",
        r"--|/\*",
        # Migration tools and query generators take their orders from comments.
        hazard=r"(?:\A|\n)--\s*(?:[+!:@/]|[a-z][\w-]*:|no-transaction)"
        r"|\A/\*\s*(?:[+%#^@]|name:)|\$[{(]",
        code_comments=(r"(?is)\A\s*--\s*liquibase.*",),
        has_grammar=False,
        lexicon=lexicons.SQL,
    ),
    "toml": Language(".toml", "#", hazard=_TEMPLATE_TAG, has_grammar=False, lexicon=lexicons.TOML),
    "xml": Language(
        ".xml .xsd .xsl .xslt .csproj .vbproj .fsproj .vcxproj",
        "<!--",
        hazard=rf"\A<!--[#\[]|<\?|\$\{{|{_TEMPLATE_TAG}",
        has_grammar=False,
        lexicon=lexicons.XML,
    ),
}
_BY_SUFFIX = {suffix: name for name, row in LANGUAGES.items() for suffix in row.suffixes.split()}


def language_of(path: str) -> str | None:
    """The key in `LANGUAGES`, which is also the name of the ast-grep grammar if there is one."""
    name = path.rpartition("/")[2]
    if name in ("Dockerfile", "Containerfile"):
        return "dockerfile"
    stem, _, extension = name.lstrip(".").rpartition(".")
    return _BY_SUFFIX.get(f".{extension.lower()}") if stem else None
