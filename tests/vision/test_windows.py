import itertools

import pytest

import lanewise as lw
from lanewise.plugin import (
    BorderSize,
    PaddedLayout,
    RectangleAccess,
    Span,
    StaticAccess,
    TransposedAccess,
    ValidRegion,
    Window,
    fit_window,
)
from lanewise.testing.padding_calculator import PaddingCalculator

IMAGE = ValidRegion.whole((13, 27))
OWNED = PaddedLayout((13, 27))
CALLERS = PaddedLayout((13, 27), resizable=False)


def test_the_maximum_window_overshoots_by_less_than_a_step():
    assert Window.maximum(IMAGE, (1, 16)).spans == (Span(0, 13), Span(0, 32, 16))
    assert Window.maximum(IMAGE, (1, 8), BorderSize.of(1)).spans == (Span(1, 12), Span(1, 33, 8))
    assert Window.maximum(IMAGE, (1, 8), BorderSize.of(-1)).spans == (Span(-1, 14), Span(-1, 31, 8))
    assert Window.maximum(IMAGE, (1, 8), BorderSize.of(-2, 0)).spans == (Span(-2, 15), Span(0, 32, 8))
    assert Window.maximum(IMAGE, (1, 8), BorderSize.of(20)).iterations == 0


@pytest.mark.parametrize("span", [(0, 10, 3), (4, 2, 1), (0, 4, 0), (0, 4, -1)])
def test_a_span_goes_forward_in_whole_steps(span):
    with pytest.raises(lw.ModelError, match="whole steps"):
        Span(*span)


def test_splitting_gives_the_remainder_to_the_first_parts():
    assert [Span(0, 10).split(part, 4) for part in range(4)] == [
        Span(0, 3),
        Span(3, 6),
        Span(6, 8),
        Span(8, 10),
    ]
    window = Window((Span(0, 2), Span(0, 80, 16)))
    assert [window.split(1, part, 2).x for part in range(2)] == [Span(0, 48, 16), Span(48, 80, 16)]


def test_only_whole_axes_collapse():
    full = Window.maximum(ValidRegion.whole((2, 3, 4, 8)))
    assert [span.end for span in full.collapse(full, 0, 1).spans] == [1, 6, 4, 8]
    half = full.split(0, 1, 2)
    assert half.collapse(full, 0, 1) is half


def test_a_broadcast_axis_stays_put():
    assert Window.maximum(IMAGE).broadcast((1, 27)).spans == (Span(0, 0, 0), Span(0, 27))


def test_every_plane_has_its_own_padding():
    layout = PaddedLayout((2, 3, 5), 4, BorderSize(1, 2, 1, 1))
    assert (layout.strides, layout.first_offset_bytes, layout.total_bytes) == ((40, 8, 1), 36, 320)
    grown = layout.extended(BorderSize(0, 5, 0, 0))
    assert grown.padding == (1, 5, 1, 1)
    assert grown.extended(BorderSize(0, 5, 0, 0)) == grown
    widest = PaddedLayout((10, 10)).extended(BorderSize(4, 36, 4, 4))
    assert (widest.strides, widest.first_offset_bytes, widest.total_bytes) == ((50, 1), 204, 900)
    with pytest.raises(lw.ModelError, match="has memory"):
        CALLERS.extended(BorderSize.of(1))


def test_regions_intersect_as_sets_do():
    assert ValidRegion((0,), (10,)).intersect(ValidRegion((4,), (10,))) == ((4,), (6,))


def test_a_horizontal_access_pads_or_shrinks():
    window, access = Window.maximum(IMAGE, (1, 16)), RectangleAccess.horizontal(0, 16)
    assert fit_window(window, [(access, OWNED)]) == (window, [OWNED.extended(BorderSize(0, 5, 0, 0))])
    assert access.valid_region(window, IMAGE) == IMAGE
    shrunk, layouts = fit_window(window, [(access, OWNED), (access, CALLERS)])
    assert (shrunk.x, layouts) == (Span(0, 16, 16), [OWNED, CALLERS])
    assert access.valid_region(shrunk, IMAGE).shape == (13, 16)


def test_a_rectangle_pads_or_shrinks():
    window, access = Window.maximum(IMAGE, (1, 8)), RectangleAccess(-1, -1, 3, 16)
    padded = access.grow_padding(window, OWNED)
    assert padded.padding == (1, 12, 1, 1)
    assert access.shrink_window(window, CALLERS).spans == (Span(1, 12), Span(8, 16, 8))
    assert access.shrink_window(window, padded._replace(resizable=False)) == window


def test_left_padding_is_no_room_on_the_right():
    layout = PaddedLayout((13, 27), padding=BorderSize(left=8), resizable=False)
    assert RectangleAccess.horizontal(0, 16).shrink_window(Window.maximum(IMAGE, (1, 16)), layout).x.end == 16


def test_an_undefined_border_shrinks_the_valid_region_along_a_pipeline():
    access, border, region = RectangleAccess.horizontal(0, 8), BorderSize.of(1), IMAGE
    assert access.grow_padding(Window.maximum(region, (1, 8), border), OWNED).padding == (0, 6, 0, 0)
    for expected in (((1, 1), (11, 25)), ((2, 2), (9, 23))):
        region = access.valid_region(Window.maximum(region, (1, 8), border), region, border)
        assert region == expected


def test_vertical_and_scaled_accesses():
    assert RectangleAccess.vertical(-2, 5).grow_padding(Window.maximum(IMAGE), OWNED).padding == (2, 0, 2, 0)
    half = RectangleAccess(0, 0, 1, 8, 0.5, 0.5)
    assert half.touched(Window.maximum(IMAGE, (1, 16))) == (range(7), range(16))
    with pytest.raises(lw.ModelError, match="negative"):
        RectangleAccess.horizontal(0, -1)


def test_a_transposed_access_swaps_the_axes():
    window, access = Window.maximum(IMAGE, (4, 4)), TransposedAccess(RectangleAccess(0, 0, 4, 4))
    assert access.grow_padding(window, PaddedLayout((27, 13))).padding == (0, 3, 1, 0)
    shrunk = access.shrink_window(window, PaddedLayout((27, 13), resizable=False))
    assert shrunk.spans == (Span(0, 12, 4), Span(0, 24, 4))
    assert access.valid_region(window, IMAGE) == ValidRegion.whole((27, 13))


def test_a_static_access_ignores_the_window():
    window, access = Window.maximum(IMAGE), StaticAccess(range(2, 14), range(-1, 30))
    assert access.grow_padding(window, OWNED).padding == (0, 3, 1, 1)
    assert access.shrink_window(window, CALLERS).iterations == 0
    assert StaticAccess(range(13), range(27)).shrink_window(window, CALLERS) == window
    assert access.valid_region(window, IMAGE) == ((2, 0), (11, 27))


@pytest.mark.parametrize(
    ("processed", "accessed", "border", "offset", "valid", "filled"),
    [
        (16, 16, 0, 0, (0, 5, 0, 0), (0, 5, 0, 0)),
        (8, 16, 1, -1, (0, 13, 0, 0), (1, 12, 1, 1)),
        (8, 8, 1, 0, (0, 6, 0, 0), (0, 5, 0, 0)),
        (8, 16, 2, -2, (0, 5, 0, 0), (2, 11, 2, 2)),
    ],
)
def test_the_calculator(processed, accessed, border, offset, valid, filled):
    for mode, expected in (("valid", valid), ("constant", filled), ("replicate", filled)):
        calculator = PaddingCalculator(
            27, processed, accessed=accessed, border=border, offset=offset, mode=mode
        )
        assert calculator.required_padding() == expected


@pytest.mark.parametrize("mode", ["valid", "replicate"])
def test_access_windows_agree_with_the_calculator(mode):
    for radius, width in itertools.product(range(1, 5), range(9, 70)):
        skip = BorderSize.of(radius if mode == "valid" else 0)
        window = Window.maximum(ValidRegion.whole((13, width)), (1, 8), skip)
        access = RectangleAccess(-radius, -radius, 2 * radius + 1, 16)
        calculator = PaddingCalculator(width, 8, accessed=16, offset=-radius, border=radius, mode=mode)
        assert access.grow_padding(window, PaddedLayout((13, width))).padding == calculator.required_padding()
