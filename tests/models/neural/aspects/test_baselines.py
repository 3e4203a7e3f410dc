"""Each baseline against its equations, worked in NumPy on one unpadded example at a time.

The workings share only the weights with the networks. Encoders run through transformers' own pass.
"""

from itertools import accumulate, chain

import numpy as np
import pytest
import torch
import toy
from models.neural.aspects.building import SENTENCES, build
from scipy.special import erf, expit, softmax

import textverdict as tv
from textverdict.language.parses import Parse
from textverdict.models.catalogue import learner_for, learner_type, parse_spec
from textverdict.models.neural.aspects.inputs import NetworkParts
from textverdict.models.neural.aspects.networks.asgcn import position_weights
from textverdict.models.neural.aspects.networks.bert_gcn import token_graph
from textverdict.models.neural.aspects.networks.rgat import FAR, NULL, relation_tags
from textverdict.models.neural.encoder.network import Encoder
from textverdict.models.neural.training.recipe import make_optimiser
from textverdict.models.neural.training.step import TrainingStep

TAGS, RELATIONS = ("DT", "JJ", "NN"), ("det", "nsubj", "poss")


def relu(x):
    return np.maximum(x, 0)


class Working:
    """One example and a network's weights, with the papers' building blocks."""

    def __init__(self, network, batch, index):
        self.network, self.example = network, batch.examples[index]
        self.weights = {name: w.double().numpy() for name, w in network.state_dict().items()}
        self.n, self.span = len(self.example.words), slice(self.example.start, self.example.end)
        self.vectors = batch.word_vectors[index, : self.n].double().numpy()
        self.cls, self.sep = (batch.tokenizer.backend.token_to_id(name) for name in ("[CLS]", "[SEP]"))
        self.sentence = list(chain(*self.example.tokens))
        self.aspect = list(chain(*self.example.tokens[self.span]))
        # Word i has the tokens from edges[i] up to edges[i + 1], after [CLS].
        self.edges = list(accumulate(map(len, self.example.tokens), initial=1))
        self.graph = np.eye(self.n)
        for word, head in enumerate(self.example.parse.heads):
            self.graph[word, head] = self.graph[head, word] = 1

    def encode(self, first, second=None):
        segments = [[self.cls, *first, self.sep], [*second, self.sep] if second else []]
        output = self.network.encoder.model(
            input_ids=torch.tensor([segments[0] + segments[1]]),
            token_type_ids=torch.tensor([[0] * len(segments[0]) + [1] * len(segments[1])]),
        )
        return output.last_hidden_state[0].double().numpy(), output.pooler_output[0].double().numpy()

    def lin(self, name, x):
        return x @ self.weights[f"{name}.weight"].T + self.weights.get(f"{name}.bias", 0)

    def lstm(self, name, inputs, layer=0, direction=""):
        from_input, from_state, bias, second_bias = (
            self.weights[f"{name}.lstm.{part}_l{layer}{direction}"]
            for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        states, cell = [np.zeros(from_state.shape[1])], 0
        for x in inputs:
            admit, keep, new, emit = np.split(
                from_input @ x + from_state @ states[-1] + bias + second_bias, 4
            )
            cell = expit(keep) * cell + expit(admit) * np.tanh(new)
            states.append(expit(emit) * np.tanh(cell))
        return np.array(states[1:])

    def bilstm(self, name, x, layers=1):
        for layer in range(layers):
            x = np.hstack([self.lstm(name, x, layer), self.lstm(name, x[::-1], layer, "_reverse")[::-1]])
        return x

    def att(self, name, keys, queries, heads=1):
        v = self.weights[f"{name}.score"]

        def score(k, q):
            return np.tanh(v @ np.concatenate([k, q])) if v.ndim == 1 else q @ v @ k

        keys = np.hsplit(self.lin(f"{name}.key", keys), heads)
        queries = np.hsplit(self.lin(f"{name}.query", np.atleast_2d(queries)), heads)
        attended = [
            [softmax([score(k, q) for k in ks]) @ ks for q in qs]
            for ks, qs in zip(keys, queries, strict=True)
        ]
        return self.lin(f"{name}.output", np.hstack(attended))

    def conv(self, name, x, graph):
        weight, bias = (self.weights[f"{name}.transform.{part}"] for part in ("weight", "bias"))
        return np.array([relu(x[row > 0].sum(0) @ weight.T / (row.sum() + 1) + bias) for row in graph])

    def highway(self, name, x, layers):
        for layer in range(layers):
            gate = expit(self.lin(f"{name}.{layer}.gate", x))
            x = gate * relu(self.lin(f"{name}.{layer}.transform", x)) + (1 - gate) * x
        return x

    def norm(self, name, x):
        standard = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return standard * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]


def lstm(w):
    return w.lin("classify", w.lstm("read", w.vectors)[-1])


def bert_spc(w):
    return w.lin("classify", w.encode(w.sentence, w.aspect)[1])


def roberta_mlp(w):
    aspect = w.encode(w.sentence)[0][w.edges[w.span.start] : w.edges[w.span.stop]].max(0)
    return w.lin("classify.3", relu(w.lin("classify.0", aspect)))


def memnet(w):
    memory, x = np.delete(w.vectors, w.span, axis=0), w.vectors[w.span].mean(0)
    for _ in range(3):
        y = w.lin("transform", x)
        x = y + w.att("attend", memory if len(memory) else np.zeros((1, len(x))), y)[0]
    return w.lin("classify", x)


def ian(w):
    c, q = w.lstm("read_sentence", w.vectors), w.lstm("read_aspect", w.vectors[w.span])
    both = [w.att("attend_to_aspect", q, c.mean(0))[0], w.att("attend_to_sentence", c, q.mean(0))[0]]
    return w.lin("classify", np.concatenate(both))


def aoa(w):
    c, q = w.bilstm("read_sentence", w.vectors), w.bilstm("read_aspect", w.vectors[w.span])
    gamma = softmax(c @ q.T, axis=1).mean(0) @ softmax(c @ q.T, axis=0).T
    assert gamma.sum() == pytest.approx(1)
    return w.lin("classify", gamma @ c)


def aen_bert(w):
    c, q = w.encode(w.sentence)[0], w.encode(w.aspect)[0]
    x = w.lin("feed_sentence.2", relu(w.lin("feed_sentence.0", w.att("attend_within", c, c, 8))))
    y = w.lin("feed_aspect.2", relu(w.lin("feed_aspect.0", w.att("attend_from_aspect", c, q, 8))))
    z = w.att("attend_across", x, y, 8).sum(0) / len(c)
    return w.lin("classify", np.concatenate([x.mean(0), z, y.mean(0)]))


def cdt(w):
    first, last = w.span.start, w.span.stop - 1
    offsets = [i - first if i < first else i - last if i > last else 0 for i in range(w.n)]
    tags = [TAGS.index(tag) + 1 if tag in TAGS else 0 for tag in w.example.parse.tags]
    inputs = [w.vectors, w.weights["tags.weight"][tags], w.weights["offsets.weight"][np.add(offsets, 128)]]
    x = w.bilstm("read", np.hstack(inputs))
    for layer in range(2):
        x = relu(w.lin(f"convolutions.{layer}.transform", w.graph @ x) / (w.graph.sum(1)[:, None] + 1))
    return w.lin("classify", x[w.span].mean(0))


def bert_gcn(w):
    graph, firsts = np.eye(len(w.sentence)), np.subtract(w.edges, 1)
    graph[np.ix_(firsts[:-1], firsts[:-1])] = w.graph
    for word in range(w.n):
        tokens = slice(firsts[word], firsts[word + 1])
        graph[firsts[word], tokens] = graph[tokens, firsts[word]] = 1
    x = w.encode(w.sentence, w.aspect)[0][1 : w.edges[-1]]
    x = w.conv("convolutions.1", w.conv("convolutions.0", x, graph), graph)
    return w.lin("classify", x[firsts[w.span.start] : firsts[w.span.stop]].mean(0))


def asgcn_head(w, h):
    first, last, q = w.span.start, w.span.stop - 1, np.zeros((w.n, 1))
    for i in [*range(first), *range(last + 1, w.n)]:
        q[i] = 1 - (first - i if i < first else i - last) / (w.n - (last - first + 1))
    x = w.conv("head.convolutions.1", q * w.conv("head.convolutions.0", q * h, w.graph), w.graph)
    return w.lin("head.classify", softmax(h @ x[w.span].sum(0)) @ h)


def asgcn(w):
    return asgcn_head(w, w.bilstm("read", w.vectors))


def asgcn_bert(w):
    return asgcn_head(w, w.encode(w.sentence, w.aspect)[0][w.edges[:-1]])


def rgat_logits(w, h, other, heads, highway_layers):
    names = [None, NULL, FAR, "<2>", "<3>", "<4>", *RELATIONS]
    tags = relation_tags(w.example.parse, w.span.start, w.span.stop)
    embedded = w.weights["relate.tags.weight"][[names.index(tag) if tag in names else 0 for tag in tags]]
    embedded = w.highway("relate.highway", embedded, highway_layers)
    scores = [
        w.lin(f"relate.heads.{k}.2", relu(w.lin(f"relate.heads.{k}.0", embedded))) for k in range(heads)
    ]
    r = np.mean([softmax(score[:, 0]) @ h for score in scores], axis=0)
    hidden = relu(w.lin("classify.3", relu(w.lin("classify.1", np.concatenate([r, other])))))
    return w.lin("classify.5", hidden)


def rgat(w):
    h, a = (w.bilstm("read", w.highway("highway", x, 3), 3) for x in (w.vectors, w.vectors[w.span]))
    return rgat_logits(w, h, softmax(h @ a.mean(0)) @ h, heads=9, highway_layers=3)


def rgat_bert(w):
    states, pooled = w.encode(w.sentence, w.aspect)
    return rgat_logits(w, states[w.edges[:-1]], pooled, heads=7, highway_layers=0)


def dgedt_bert(w):
    tokens = w.encode(w.sentence)[0]
    y = z = x = w.bilstm("read", np.array([tokens[w.edges[i] : w.edges[i + 1]].sum(0) for i in range(w.n)]))
    units = x.shape[1] // 2
    for block in ("blocks.0", "blocks.1", "blocks.2"):
        query, key, value = (w.lin(f"{block}.{part}", y) for part in ("query", "key", "value"))
        attended = softmax(query @ key.T / np.sqrt(2 * units), axis=1) @ value
        y = w.norm(f"{block}.attended_norm", y + w.lin(f"{block}.output", attended))
        inner = w.lin(f"{block}.feed_forward.0", y)
        gelu = inner * (1 + erf(inner / np.sqrt(2))) / 2
        y = w.norm(f"{block}.output_norm", y + w.lin(f"{block}.feed_forward.2", gelu))
        z = z + relu(w.graph @ w.lin("convolve", z) / w.graph.sum(1)[:, None])
        interaction = w.lin("affinity", y) @ z.T
        y, z = y + softmax(interaction, axis=1) @ z, z + softmax(interaction.T, axis=1) @ y
    u, y, x = np.concatenate([x[-1, :units], x[0, units:]]), y[w.span].sum(0), x[w.span].sum(0)
    return w.lin("classify", np.concatenate([u, y, x, y * x, abs(y - x)]))


EQUATIONS = {
    "lstm,units=8": lstm,
    "bert-spc": bert_spc,
    "roberta-mlp": roberta_mlp,
    "memnet": memnet,
    "ian,units=8": ian,
    "aoa,units=8": aoa,
    "aen-bert,units=20": aen_bert,
    "cdt,units=16": cdt,
    "bert-gcn": bert_gcn,
    "asgcn,units=8": asgcn,
    "asgcn-bert": asgcn_bert,
    "rgat,units=8,tag_width=8,classifier_width=16": rgat,
    "rgat-bert,classifier_width=16": rgat_bert,
    "dgedt-bert,units=8": dgedt_bert,
}


def network_for(spec, encoder):
    learner = learner_for(parse_spec(spec))
    parts = NetworkParts(3, encoder.width, encoder, TAGS, RELATIONS)
    return learner.network_type(learner.settings, parts), learner.settings


@pytest.fixture(scope="module")
def batch(tiny_encoder):
    """Sentences and aspects of several lengths, words of many tokens, and a sentence that is all aspect."""
    return build("lstm", tiny_encoder, SENTENCES, parser="en_core_web_sm")[1]


@pytest.fixture(scope="module")
def encoder(tiny_encoder):
    return Encoder.load(tiny_encoder)


@pytest.mark.parametrize("spec", EQUATIONS)
@torch.no_grad()
def test_a_baseline_computes_its_equations(encoder, batch, spec):
    network = network_for(spec, encoder)[0].eval()
    torch.manual_seed(0)
    # Large enough that no attention is nearly uniform, which would hide a mistake in its scores.
    for name, weights in network.named_parameters():
        if not name.startswith("encoder."):
            weights.normal_(std=0.3)
    expected = np.array([EQUATIONS[spec](Working(network, batch, index)) for index in range(len(SENTENCES))])
    assert np.ptp(expected, axis=0).max() > 0.01
    np.testing.assert_allclose(network(batch), expected, rtol=2e-4, atol=2e-5)


@pytest.mark.parametrize("spec", [*EQUATIONS, "roberta4gcn"])
def test_building_a_network_leaves_the_pretrained_weights_alone(encoder, spec):
    before = {name: weights.clone() for name, weights in encoder.state_dict().items()}
    network_for(spec, encoder)
    torch.testing.assert_close(encoder.state_dict(), before, rtol=0, atol=0)


def test_position_weights_fall_with_distance(tiny_encoder):
    _, batch = build(
        "asgcn", tiny_encoder, [("the old room staff is so poor", "room staff"), ("soup", "soup")]
    )
    np.testing.assert_allclose(position_weights(batch), [[0.6, 0.8, 0, 0, 0.8, 0.6, 0.4], [0] * 7], atol=1e-6)


def test_tokens_link_to_their_first_which_inherits_the_arcs(tiny_encoder):
    _, batch = build("bert-gcn", tiny_encoder, [("the xyz is", "xyz"), ("soup", "soup")])
    graph, padded = token_graph(batch)
    # The tokens: the, x, ##y, ##z, is.
    assert graph.tolist() == [
        [1, 1, 0, 0, 0],
        [1, 1, 1, 1, 1],
        [0, 1, 1, 0, 0],
        [0, 1, 0, 1, 0],
        [0, 1, 0, 0, 1],
    ]
    assert padded.nonzero().tolist() == [[0, 0]]


def test_the_parse_is_reduced_to_a_tag_per_word():
    arcs = [  # head, label, tag
        (2, "det", "det"),
        (2, "compound", NULL),  # the aspect
        (3, "nsubj", NULL),  # the aspect
        (3, "ROOT", "nsubj"),
        (3, "prep", "<2>"),
        (4, "pobj", "<3>"),
        (5, "conj", "<4>"),
        (6, "amod", FAR),
        (3, "punct", NULL),
        (6, "punct", FAR),
        (10, "ROOT", FAR),
    ]
    heads, labels, tags = map(list, zip(*arcs, strict=True))
    assert relation_tags(Parse(heads, labels, [""] * len(arcs)), 1, 3) == tags


def test_relation_heads_can_stay_random_as_released(encoder):
    network, _ = network_for("rgat-bert,train_heads=false", encoder)
    frozen = {name for name, weights in network.named_parameters() if not weights.requires_grad}
    assert frozen == {name for name in network.state_dict() if ".heads." in name} != set()


@pytest.mark.parametrize(
    ("spec", "norm", "decay"), [("dgedt-bert", "blocks.0.output_norm", 0), ("bert4gcn", "norm", 0.01)]
)
def test_new_layer_norms_decay_only_where_the_source_does_so(encoder, spec, norm, decay):
    network, settings = network_for(spec, encoder)
    groups = make_optimiser(network, encoder, settings).param_groups
    decays = {weights: group["weight_decay"] for group in groups for weights in group["params"]}
    assert decays[network.get_submodule(norm).weight] == decay
    assert decays[network.classify.weight] == 0.01


def test_roberta4gcn_differs_from_bert4gcn_only_in_its_encoder():
    bert, roberta = learner_type("bert4gcn"), learner_type("roberta4gcn")
    assert roberta.network_type is bert.network_type
    assert vars(roberta.settings_type()) == vars(bert.settings_type(encoder="FacebookAI/roberta-base"))


@torch.no_grad()
def test_roberta_gets_its_own_format_and_a_space_before_each_word(tmp_path):
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    tokenizer = RobertaTokenizer(vocab={token: index for index, token in enumerate(tokens)}, merges=[])
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    RobertaModel(RobertaConfig(vocab_size=len(tokens), type_vocab_size=1, **sizes)).save_pretrained(tmp_path)

    network, batch = build("roberta4gcn,units=8", tmp_path, [("my bed is ok", "bed")])
    assert batch.pairs[0].ids == tokenizer(" my bed is ok", " bed").input_ids
    assert batch.first_tokens.tolist() == [[1, 4, 8, 11]]
    assert network(batch).isfinite().all()

    network, batch = build("roberta-mlp", tmp_path, [("my bed is ok", "bed")])
    states = network.encoder.model(**tokenizer(" my bed is ok", return_tensors="pt")).last_hidden_state
    torch.testing.assert_close(network(batch), network.classify(states[:, 4:8].amax(1)))


def test_label_smoothing_keeps_the_loss_above_the_entropy_of_the_smoothed_target(tiny_encoder, monkeypatch):
    losses, step = [], TrainingStep.__call__
    monkeypatch.setattr(TrainingStep, "__call__", lambda *given: losses.append(step(*given)) or losses[-1])
    data, target = toy.dataset("aspect"), np.array([0.8, 0, 0]) + 0.2 / 3
    spec = toy.quick_spec("aen-bert", tiny_encoder, label_smoothing=0.2)
    tv.train(data, spec, test=data, validation=data, threads=1)
    assert 0 <= min(losses) + target @ np.log(target) < 0.1


RECIPE = ("optimiser", "rate", "weight_decay", "schedule", "clip", "batch_size", "epochs", "patience")


@pytest.mark.parametrize(
    ("names", "recipe"),
    [
        ("lstm memnet ian aoa", ("adam", 1e-3, 0.01, "constant", 0, 64, 20, 5)),
        ("bert-spc aen-bert", ("adam", 2e-5, 0.01, "constant", 0, 16, 20, 5)),
        ("bert-gcn asgcn-bert", ("adam", 2e-5, 1e-5, "constant", 0, 16, 20, 5)),
        ("roberta-mlp", ("adamw", 2e-5, 0.01, "linear", 0, 32, 40, 0)),
        ("cdt", ("adamax", 0.01, 0, "constant", 0, 32, 100, 0)),
        ("asgcn", ("adam", 1e-3, 1e-5, "constant", 0, 32, 100, 5)),
        ("rgat", ("adam", 1e-3, 0, "constant", 1, 64, 30, 0)),
        ("rgat-bert", ("adamw", 5e-5, 0, "constant", 1, 32, 30, 0)),
        ("dgedt-bert", ("adamw", 5e-5, 0.01, "linear", 1, 32, 20, 4)),
    ],
)
def test_inherited_defaults_add_up_to_the_recipe_of_the_source(names, recipe):
    for name in names.split():
        settings = learner_type(name).settings_type()
        assert tuple(getattr(settings, field) for field in RECIPE) == recipe, name
