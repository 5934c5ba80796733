import numpy as np
import pyarrow as pa
import pytest

from querykin.text.normalize import fold, fold_all

TRICKY = "aZ 1\t\n\x00\x1f\x7f\x85\xa0\xad\u200b\u200d\ufeff\u3000"
TRICKY += "™®½⁄´’″İıΣςßẞǅﬁＡ㎏é\u0301\u0307Ёำําか\u3099ｶﾞ한沙😀"


def random_texts(seed, count=2000):
    rng = np.random.default_rng(seed)
    pool = [*TRICKY * 5, *map(chr, rng.integers(0x20, 0x3400, 200))]
    return ["".join(pool[i] for i in rng.integers(len(pool), size=rng.integers(8))) for _ in range(count)]


@pytest.mark.parametrize("text", ["c++", "c#", "at&t", "3.5mm", '1/2"', "007", "沙发床", "ソファ", "น้ำดื่ม"])
def test_text_that_survives(text):
    assert fold(text) == text


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("  Gears\tof \u3000WAR\n", "gears of war"),
        ("ＸＢＯＸ３６０", "xbox360"),
        ("ｿﾌｧ", "ソファ"),
        ("Cafe\u0301", "café"),
        ("1½″ pipe", '1 1/2" pipe'),
        ("½ inch", "1/2 inch"),
        ("Xbox™", "xbox"),
        ("Xbox®360", "xbox 360"),
        ("Kinect™, used", "kinect, used"),
        ("\ufeffso\u200bfa\u00ad\u200e", "sofa"),
        ("sofa\x00bed\x7f", "sofa bed"),
        ("Men’s", "men's"),
        ("İSTANBUL", "istanbul"),
        ("ΟΔΟΣ", "οδος"),
        ("\u200b ", ""),
    ],
)
def test_text_that_folds(text, folded):
    assert fold(text) == folded


@pytest.mark.parametrize("seed", range(3))
def test_folding_is_idempotent_and_the_same_for_arrays(seed):
    texts = random_texts(seed)
    folded = [fold(text) for text in texts]
    assert [fold(text) for text in folded] == folded
    assert fold_all(pa.array([*texts, None], pa.large_string())).to_pylist() == [*folded, None]
    assert fold_all(pa.chunked_array([texts[:5], [], texts[5:]], pa.string())).to_pylist() == folded
