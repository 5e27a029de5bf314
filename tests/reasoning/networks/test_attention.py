import pytest
import torch

from scenestore.reasoning.networks.attention import AttentionBlock, AttentionPool, GraphState

WIDTH = 8
EDGES = torch.tensor([[0, 0, 1, 2], [1, 2, 2, 3]])
ONE_GRAPH = torch.zeros(4, dtype=torch.long)


@pytest.fixture
def block():
    torch.manual_seed(0)
    return AttentionBlock(WIDTH, heads=2)


def state():
    return GraphState(torch.randn(4, WIDTH), torch.randn(4, WIDTH), torch.randn(1, WIDTH))


def test_a_pool_weighs_each_group_on_its_own():
    pool = AttentionPool(2, heads=1)
    pool.logits.weight.data = torch.tensor([[torch.tensor(3.0).log(), 0]])
    pooled, weights = pool(torch.tensor([[1.0, 0], [0, 4], [5, 6]]), torch.tensor([0, 0, 2]), 3)
    torch.testing.assert_close(weights, torch.tensor([[0.75], [0.25], [1]]))
    torch.testing.assert_close(pooled, torch.tensor([[0.75, 1], [0, 0], [5, 6]]))


def test_the_order_of_nodes_does_not_matter(block):
    before, order = state(), torch.tensor([2, 0, 3, 1])
    expected = block(before, EDGES, ONE_GRAPH)
    found = block(before._replace(nodes=before.nodes[order]), order.argsort()[EDGES], ONE_GRAPH)
    torch.testing.assert_close(found, expected._replace(nodes=expected.nodes[order]))


def test_graphs_of_a_batch_do_not_mix(block):
    states = [state(), state()]
    together = GraphState(*map(torch.cat, zip(*states, strict=True)))
    found = block(together, torch.cat([EDGES, EDGES + 4], dim=1), torch.cat([ONE_GRAPH, ONE_GRAPH + 1]))
    apart = [block(one, EDGES, ONE_GRAPH) for one in states]
    torch.testing.assert_close(found, GraphState(*map(torch.cat, zip(*apart, strict=True))))


def test_an_edge_hears_of_a_node_that_it_does_not_touch(block):
    before = state()
    changed = before._replace(nodes=torch.cat([before.nodes[:3], torch.randn(1, WIDTH)]))
    assert not torch.allclose(block(before, EDGES, ONE_GRAPH).edges[0], block(changed, EDGES, ONE_GRAPH).edges[0])


def test_a_graph_may_have_no_edges(block):
    found = block(state()._replace(edges=torch.zeros(0, WIDTH)), EDGES[:, :0], ONE_GRAPH)
    assert found.edges.shape == (0, WIDTH)
    assert found.nodes.isfinite().all()
