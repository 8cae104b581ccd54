"""heatfarm.read_image turns drawings into plans, as painting programs save them."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from heatfarm import COLOUR_KEY, read_image

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def drawing(scale=1, background="black"):
    """A slanted flat with cold walls, and a warm partition."""
    image = Image.new("RGBA", (80 * scale, 60 * scale), background)
    pen = ImageDraw.Draw(image)
    for colour, corners in [
        ("blue", [(6, 8), (70, 3), (75, 52), (9, 56)]),
        ("white", [(11, 13), (65, 8), (70, 47), (14, 51)]),
        ("red", [(35, 6), (40, 6), (46, 40), (41, 40)]),
    ]:
        pen.polygon([(x * scale, y * scale) for x, y in corners], colour)
    return image


def expected(image):
    red, green, blue, _ = np.moveaxis(np.asarray(image) > 127, 2, 0)
    return np.select([green, red, blue], [0.0, 25.0, 5.0]), green


def assert_same_plan(ours, theirs):
    assert (ours[0].dtype, ours[1].dtype) == (np.float64, np.bool_)
    assert np.array_equal(ours[0], theirs[0]) and np.array_equal(ours[1], theirs[1])


@pytest.mark.parametrize(
    ("mode", "name"), [("RGB", "a.png"), ("P", "a.png"), ("P", "a.gif"), ("CMYK", "a.tif")]
)
def test_any_mode_and_format_gives_the_plan(mode, name):
    drawing().convert("RGB").convert(mode).save(name)
    assert_same_plan(read_image(Path(name)), expected(drawing()))


@pytest.mark.parametrize("hidden", [(255, 255, 255, 0), (0, 255, 0, 100)])
def test_what_is_transparent_is_outside_whatever_its_colour(hidden):
    image = drawing(background=hidden)
    image.save("direct.png")
    image.quantize(8).save("palette.png")
    for path in ("direct.png", "palette.png"):
        assert_same_plan(read_image(path), expected(drawing()))
    assert read_image(image, {**COLOUR_KEY, "transparent": -4})[0][0, 0] == -4


@pytest.mark.parametrize("background", ["black", (0, 0, 0, 0)])
@pytest.mark.parametrize("resampling", [Image.BOX, Image.LANCZOS])
def test_an_anti_aliased_pixel_takes_the_colour_that_covers_most_of_it(resampling, background):
    smooth = drawing(8, background).resize((80, 60), resampling)
    assert len(smooth.getcolors(10**4)) > 50
    domain, interior = read_image(smooth)
    fine_domain, fine_interior = expected(drawing(8))
    alike = (fine_domain + fine_interior).reshape(60, 8, 80, 8) == (domain + interior)[:, None, :, None]
    assert alike.mean(axis=(1, 3)).min() > 0.3


def test_a_jpeg_s_noise_moves_only_a_few_cells():
    drawing().convert("RGB").save("a.jpg", quality=85)
    domain, interior = read_image("a.jpg")
    right = expected(drawing())
    assert np.mean((domain != right[0]) | (interior != right[1])) < 0.02


def test_a_photograph_s_turn_and_16_bit_greys_are_read_as_they_are_shown():
    turned = Image.Exif()
    turned[0x0112] = 6
    drawing().transpose(Image.ROTATE_90).save("turned.png", exif=turned)
    assert_same_plan(read_image("turned.png"), expected(drawing()))
    Image.fromarray(np.array([[0, 0x8080, 0xFFFF]], np.uint16)).save("grey.png")
    assert read_image("grey.png", {**COLOUR_KEY, "grey": 9})[0].tolist() == [[0, 9, 0]]


@pytest.mark.parametrize(
    ("colour", "box"),
    [("#00a000", (20, 30, 20, 30)), ("#808080", (20, 30, 22, 32)), ("#ff8080", (20, 30, 30, 40))],
)
def test_a_foreign_colour_or_a_patch_of_a_blend_is_named_until_the_key_has_it(colour, box):
    image = drawing()
    ImageDraw.Draw(image).rectangle(box, colour)
    pixels = (box[2] - box[0] + 1) ** 2
    with pytest.raises(ValueError, match=rf"{colour} \({pixels} pixels?, from row 30, column 20\)\. Paint"):
        read_image(image)
    assert np.sum(read_image(image, {**COLOUR_KEY, colour: 12})[0] == 12) == pixels


def test_a_thin_wall_in_a_blend_s_colour_does_not_vanish_unnoticed():
    image = drawing()
    ImageDraw.Draw(image).rectangle((20, 30, 29, 31), "#a0a0a0")
    with pytest.warns(UserWarning, match=r"thin marks .* #a0a0a0 \(20 pixels, from row 30, column 20\)"):
        assert_same_plan(read_image(image), expected(drawing()))


def test_the_tolerance_says_how_near_a_colour_must_be():
    image = Image.new("RGB", (9, 9), (237, 28, 36))
    image.putpixel((4, 4), (255, 255, 255))
    assert read_image(image)[0][0, 0] == 25
    with pytest.raises(ValueError, match="#ed1c24"):
        read_image(image, tolerance=10)


def test_white_paper_around_the_building_is_warned_of():
    with pytest.warns(UserWarning, match="solved as a room"):
        read_image(drawing(background="white"))


def test_bad_input_is_refused_with_its_cause():
    drawing().save("whole.png")
    Path("cut.png").write_bytes(Path("whole.png").read_bytes()[:150])
    with Image.open("cut.png") as image, pytest.raises(ValueError, match="the image cannot be read"):
        read_image(image)
    Path("text.png").write_text("<svg/>")
    Image.new("RGB", (3, 3), "red").save("walls.png")
    causes = {"cut.png": "cannot be read", "text.png": "not a picture", "walls.png": "has no room"}
    for path, cause in (causes | {"none.png": "does not exist"}).items():
        with pytest.raises(ValueError, match=f"{path} .*{cause}"):
            read_image(path)
    with pytest.raises(ValueError, match="'reed'"):
        read_image("whole.png", {"reed": 25})
    with pytest.raises(TypeError, match="'warm'"):
        read_image("whole.png", {"red": "warm"})
