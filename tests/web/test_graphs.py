import random
from itertools import combinations

from flowplan.web import graphs


def test_boxes_never_overlap_and_only_a_cycle_points_backwards():
    dice = random.Random(7)
    for trial in range(60):
        names = [str(number) for number in range(dice.randint(0, 14))]
        edges = [tuple(dice.sample(names, 2)) for _ in range(len(names) // 2 * 3)]
        cyclic = trial % 2
        edges = edges if cyclic else [tuple(sorted(edge)) for edge in edges]
        drawing = graphs.layout([graphs.Node(name, name) for name in names], edges)
        for one, other in combinations(drawing.boxes, 2):
            assert abs(one.x - other.x) > graphs.WIDTH or abs(one.y - other.y) > graphs.HEIGHT
        for box in drawing.boxes:
            assert 0 <= box.x <= drawing.width - graphs.WIDTH
            assert 0 <= box.y <= drawing.height - graphs.HEIGHT
        x = {box.node.id: box.x for box in drawing.boxes}
        assert all(x[edge.source.id] < x[edge.target.id] for edge in drawing.edges)
        assert cyclic or all(x[a] < x[b] for a, b in edges)


def test_an_edge_that_a_longer_path_implies_is_left_out():
    drawing = graphs.layout([graphs.Node(name, name) for name in "abc"], ["ab", "bc", "ac"])
    assert [edge.source.id + edge.target.id for edge in drawing.edges] == ["ab", "bc"]
