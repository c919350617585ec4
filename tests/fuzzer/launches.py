"""Launches, `kernel<<<grid>>>(arguments)`, drawn from a grammar and then perhaps damaged."""

import re
from typing import NamedTuple

from ascend_dialect.frontends.ascendc.plain_cpp import to_plain_cpp

# Tokens are a space apart. `DECLARATIONS` makes every choice valid C++.
DECLARATIONS = """
template <typename T, int N = 0> struct Box { static void k(int, const void*); int n; };
template <typename T> constexpr int width() { return 2; }
template <typename F> int apply(F f) { return f(); }
void k(int, const void*), k$2(int, const void*), 核(int, const void*);
namespace a { namespace returns { void k(int, const void*); } }
template <typename T, int N = 0> void t(int, const void*);
int n = 2, table[3] = {2, 2, 2}, aicore = 1;
Box<int> box = {2}, *pointer = &box;
"""
CALLEES = {
    "k": ["k", ":: k", "a :: returns :: k", ":: a :: returns :: k", "Box < int > :: k", "( k )"],
    "t": [
        *("t < int >", "t < Box < Box < int >>>", "t < int , ( 1 > 0 ) >", "t < int , 1 << 4 >"),
        *("t < int , 1 <= 4 >", "t < int [ 3 ] , '>' >", "( ( :: t < int , int { 2 } > ) )"),
        "t < decltype ( pointer -> n ) >",
    ],
    "k$2": ["k$2"],
    "核": ["核"],
}
TWOS = [
    *("2", "n", "4 >> 1", "1 << 1", "n < 8 ? 2 : 1", "n > 1 ? 2 : 1", "pointer -> n", "0'00'2"),
    *("width < Box < Box < int >>> ( )", "( width < Box < Box < int >>> ( ) )", "table[aicore]"),
    *("apply ( [ & ] { return n ; } )", 'sizeof ( ";" )', 'sizeof ( R"(")" )', "u8'\"' - 32"),
    *('sizeof ( u8R"x(\\)x" )', "'\\'' - 37", "'(' - 38", "Box < int > { 2 } . n"),
]
POINTERS = ["__null", "( __null )", "nullptr", "( void * ) __null"]
STATEMENTS = [
    *("@ ;", "return @ ;", "if ( n < 0 ) ; else @ ;", "do @ ; while ( 0 ) ;", "( void ) @ ;"),
    *(
        "if ( n > 1 ) @ ;",
        "switch ( 'a' ) { case'a' : @ ; }",
        "label : @ ;",
        "( void ( ) , @ , n ) ;",
    ),
    *("[ & ] { @ ; } ( ) ;", "n ? @ : void ( ) ;", '( void ) "k<<<1>>>(x)" ; @ ;'),
    *('( void ) LR"("<<<)" ; @ ;', "( void ) 1'000 ; @ ; ( void ) 'x' ;"),
]
GAPS = [*[""] * 4, *[" "] * 4, "\t", "\n", "\n\n  ", '\n# 7 "a<<<b>>>(c.h" 3\n']
JUNK = ["<<<", ">>>", ">>>(", "[aicore]", "[\nhost,\naicore]", *"<>()[]{};'\"\\#\n", "::", 'R"(']


class Launch(NamedTuple):
    """One statement, which calls its kernel with (2, null) on 2 blocks."""

    text: str
    expected: str | None
    """Its plain C++, without spaces or line markers. None if it was damaged."""


def draw(random):
    name = random.choice(list(CALLEES))
    callee = random.choice(CALLEES[name])
    rest = random.choice(["", " , nullptr", " , 0 , pointer", " , nullptr , pointer"])
    grid = random.choice(TWOS) + rest
    arguments = f"( {random.choice(TWOS)} , {random.choice(POINTERS)} )"
    statement = random.choice(STATEMENTS)
    text = _spaced(statement.replace("@", f"{callee} <<< {grid} >>> {arguments}"), random)
    body = f"[&](auto... ascendArguments) {{ {callee}(ascendArguments...); }}"
    call = f'::AscendC::sim::Launch("{name}", {body}, {grid}){arguments}'
    return Launch(text, _bare(statement.replace("@", call.replace("__null", "nullptr"))))


def _spaced(tokens, random):
    text = ""
    for token in tokens.split():
        would_join = re.fullmatch(r"[\w$]{2}|[-+<>&:]{2}", text[-1:] + token[0])
        is_launch = token in ("<<<", ">>>") or text.endswith("<<<")
        text += (random.choice(GAPS) or " " * bool(would_join and not is_launch)) + token
    return text


def _bare(text):
    return re.sub(r"(?m)^# 7.*|\s", "", text)


def case(random):
    launch = draw(random)
    if random.random() < 0.6:
        return launch
    text = launch.text
    for _ in range(random.randint(1, 4)):
        start = random.randrange(len(text) + 1)
        end = start + random.choice([0, 0, 1, 3])
        text = text[:start] + random.choice(["", *JUNK, draw(random).text]) + text[end:]
    # Many copies show a search that takes quadratic time.
    return Launch(text * random.choice([1] * 49 + [2000]), None)


def outcome_of(launch):
    """Even damaged text must keep its lines, so that the compiler's error names the right one."""
    plain = to_plain_cpp(launch.text)
    assert plain.count("\n") == launch.text.count("\n"), "lines have moved"
    assert launch.expected in (None, _bare(plain)), f"it is rewritten as {plain}"
    return "kept" if plain == launch.text else "rewritten"
