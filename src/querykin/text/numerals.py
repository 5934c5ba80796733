"""The numbers that people write in letters."""

_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix"

ROMAN = {word: value for value, word in enumerate(_ROMAN.split(), 1)}
NUMERALS = {word: value for value, word in enumerate(_WORDS.split())} | {"0": 0} | ROMAN
