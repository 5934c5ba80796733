"""The numbers that people write in letters."""

_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty",
    "0 i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix",
)
NUMERALS = {word: value for words in _NUMBER_WORDS for value, word in enumerate(words.split())}
