"""Small seeded ONNX models with state, laid out as exporters do it."""

import json
from contextlib import contextmanager

import gearshift
import numpy as np
import onnx

VOCABULARY = 320
POSITIONS = 1024

_CACHES = """
    float[batch,2,past,16] "past_key_values.0{0}.key",
    float[batch,2,past,16] "past_key_values.0{0}.value"
"""
_RESULTS = f"""
    float[batch,n,{VOCABULARY}] logits,
    float[batch,2,total,16] "present.0{{0}}.key",
    float[batch,2,total,16] "present.0{{0}}.value"
"""


def _model(text, opset=17, **shapes):
    """Gives each name in `shapes` a seeded weight, or the array itself."""
    opsets = f'["": {opset}, "com.microsoft": 1]'
    model = onnx.parser.parse_model(
        f"<ir_version: 10, opset_import: {opsets}> {text}"
    )
    random = np.random.default_rng(1)
    for name, weight in shapes.items():
        if isinstance(weight, tuple):
            scale = 1 if weight[0] > 64 else weight[0] ** -0.5
            weight = random.normal(0, scale, weight).astype(np.float32)
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(weight, name)
        )
    return model


def _constants():
    return {
        "zero": np.array(0),
        "one": np.array(1),
        "axis1": np.array([1]),
        "axes12": np.array([1, 2]),
        "heads": np.array([0, 0, 2, 16]),
        "joined": np.array([0, 0, 32]),
        "hidden": np.array(-np.inf, np.float32),
    }


def grouped_decoder(attributes="", longest_short=None):
    """One GroupQueryAttention, as in ONNX Runtime GenAI's builder.

    With `longest_short`, longer sequences take other angles, as in LongRoPE.
    """
    angles = np.outer(np.arange(POSITIONS), 100.0 ** -(np.arange(8) / 8))
    tables = "c = Identity(cos) s = Identity(sin)"
    if longest_short:
        tables = f"""
          limit = Constant<value=int64 {{{longest_short}}}>()
          is_long = Greater(length, limit)
          c, s = If(is_long) <
            then_branch=l () => (lc, ls) {{lc=Identity(sin) ls=Identity(cos)}},
            else_branch=s () => (sc, ss) {{sc=Identity(cos) ss=Identity(sin)}}>
        """
    return _model(
        f"""g (int64[batch,n] input_ids, int64[batch,total] attention_mask,
               {_CACHES.format("")}) => ({_RESULTS.format("")}) {{
          counts = ReduceSum(attention_mask, axis1)
          lasts = Sub(counts, one)
          seqlens = Cast<to=6>(lasts)
          shape = Shape(attention_mask)
          length = Gather(shape, one)
          total = Cast<to=6>(length)
          x = Gather(table, input_ids)
          q = MatMul(x, wq)
          k = MatMul(x, wk)
          v = MatMul(x, wv)
          {tables}
          a, "present.0.key", "present.0.value" =
            com.microsoft.GroupQueryAttention
            <num_heads=4, kv_num_heads=2, do_rotary=1{attributes}>
            (q, k, v, "past_key_values.0.key", "past_key_values.0.value",
             seqlens, total, c, s)
          logits = MatMul(a, head)
        }}""",
        table=(VOCABULARY, 32),
        wq=(32, 64),
        wk=(32, 32),
        wv=(32, 32),
        head=(64, VOCABULARY),
        cos=np.cos(angles).astype(np.float32),
        sin=np.sin(angles).astype(np.float32),
        **_constants(),
    )


def _project(name, source, weight):
    return f"""
        {name}_flat = MatMul({source}, {weight})
        {name}_split = Reshape({name}_flat, heads)
        {name} = Transpose<perm=[0,2,1,3]>({name}_split)
    """


def _attend(name, q, k, v, allowed):
    return f"""
        {name}_keys = Transpose<perm=[0,1,3,2]>({k})
        {name}_scores = MatMul({q}, {name}_keys)
        {name}_masked = Where({allowed}, {name}_scores, hidden)
        {name}_weights = Softmax<axis=-1>({name}_masked)
        {name}_heads = MatMul({name}_weights, {v})
        {name}_split = Transpose<perm=[0,2,1,3]>({name}_heads)
        {name} = Reshape({name}_split, joined)
    """


def _causal(name, past, present):
    """`name`_at has the queries' positions, and `name` what they may see."""
    return f"""
        {name}_starts = Shape<start=2, end=3>({past})
        {name}_start = Squeeze({name}_starts)
        {name}_ends = Shape<start=2, end=3>({present})
        {name}_end = Squeeze({name}_ends)
        {name}_at = Range({name}_start, {name}_end, one)
        {name}_column = Unsqueeze({name}_at, axis1)
        {name}_row = Range(zero, {name}_end, one)
        {name} = LessOrEqual({name}_row, {name}_column)
    """


_WEIGHTS = {
    "table": (VOCABULARY, 32),
    "wq": (32, 32),
    "wk": (32, 32),
    "wv": (32, 32),
    "head": (32, VOCABULARY),
}


def concat_decoder():
    """Standard ops, with Concat for the cache, as optimum exports them."""
    past, present = '"past_key_values.0.key"', '"present.0.key"'
    return _model(
        f"""g (int64[batch,n] input_ids, int64[batch,total] attention_mask,
               int64[batch,n] position_ids, {_CACHES.format("")})
               => ({_RESULTS.format("")}) {{
          words = Gather(table, input_ids)
          places = Gather(positions, position_ids)
          x = Add(words, places)
          {_project("q", "x", "wq")}
          {_project("k", "x", "wk")}
          {_project("v", "x", "wv")}
          {present} = Concat<axis=2>({past}, k)
          "present.0.value" = Concat<axis=2>("past_key_values.0.value", v)
          {_causal("earlier", past, present)}
          flags = Cast<to=9>(attention_mask)
          real = Unsqueeze(flags, axes12)
          allowed = And(earlier, real)
          {_attend("a", "q", present, '"present.0.value"', "allowed")}
          logits = MatMul(a, head)
        }}""",
        positions=(POSITIONS, 32),
        **_WEIGHTS,
        **_constants(),
    )


def scatter_decoder(rows):
    """Its caches have so many rows, and TensorScatter writes them."""
    past, present = '"past_key_values.0.{}"', '"present.0.{}"'
    keys, values = present.format("key"), present.format("value")
    return _model(
        f"""g (int64[batch,n] input_ids, int64[batch,n] position_ids,
               {_CACHES.format("").replace("past,", f"{rows},")})
               => ({_RESULTS.format("").replace("total", str(rows))}) {{
          x = Gather(table, input_ids)
          {_project("q", "x", "wq")}
          {_project("k", "x", "wk")}
          {_project("v", "x", "wv")}
          starts = Gather<axis=1>(position_ids, zero)
          {keys} = TensorScatter({past.format("key")}, k, starts)
          {values} = TensorScatter({past.format("value")}, v, starts)
          ends = Shape<start=2, end=3>({keys})
          end = Squeeze(ends)
          row = Range(zero, end, one)
          column = Unsqueeze(position_ids, axes13)
          allowed = LessOrEqual(row, column)
          {_attend("a", "q", keys, values, "allowed")}
          logits = MatMul(a, head)
        }}""",
        opset=24,
        axes13=np.array([1, 3]),
        **_WEIGHTS,
        **_constants(),
    )


def recurrent_decoder():
    """Its state is a running sum, which cannot be rewound."""
    return _model(
        f"""g (int64[batch,n] input_ids, float[batch,1,32] state)
            => (float[batch,n,{VOCABULARY}] logits, float[batch,1,32] stateN) {{
          x = Gather(table, input_ids)
          sums = CumSum(x, one)
          h = Add(state, sums)
          all = ReduceSum(x, axis1)
          stateN = Add(state, all)
          y = Sin(h)
          logits = MatMul(y, head)
        }}""",
        table=(VOCABULARY, 32),
        head=(32, VOCABULARY),
        **_constants(),
    )


def streaming_model():
    """It has the inputs and outputs of Silero VAD."""
    return _model(
        """g (float[batch,samples] input, float[2,batch,128] state, int64 sr)
           => (float[batch,1] output, float[2,batch,128] stateN) {
          level = ReduceMean<axes=[1]>(input)
          mixed = MatMul(state, w)
          sum = Add(mixed, level)
          stateN = Tanh(sum)
          both = ReduceMean<axes=[0], keepdims=0>(stateN)
          output = ReduceMean<axes=[1]>(both)
        }""",
        w=np.eye(128, k=1, dtype=np.float32),
    )


def encoder():
    return _model(
        """g (int64[batch,m] input_ids, int64[batch,m] attention_mask)
           => (float[batch,m,32] last_hidden_state) {
          x = Gather(table, input_ids)
          last_hidden_state = Tanh(x)
        }""",
        table=(VOCABULARY, 32),
    )


def _branch(has_past):
    """As in optimum, the later arm gives empty encoder caches."""
    p = "later" if has_past else "first"
    past_key = '"past_key_values.0.decoder.key"'
    if has_past:
        cross = [f'"past_key_values.0.encoder.{n}"' for n in ("key", "value")]
        caches = f"""
          {p}_k = Concat<axis=2>({past_key}, k)
          {p}_v = Concat<axis=2>("past_key_values.0.decoder.value", v)
          {p}_ek = Constant<value=float[0,2,1,16] {{}}>()
          {p}_ev = Constant<value=float[0,2,1,16] {{}}>()
          {p}_allowed = Constant<value=bool {{1}}>()
        """
    else:
        cross = [f"{p}_ek", f"{p}_ev"]
        caches = f"""
          {p}_k = Identity(k)
          {p}_v = Identity(v)
          {_project(f"{p}_ek", "encoder_hidden_states", "wk")}
          {_project(f"{p}_ev", "encoder_hidden_states", "wv")}
          {p}_none = Constant<value=float[1,2,0,16] {{}}>()
          {_causal(f"{p}_allowed", f"{p}_none", f"{p}_k")}
        """
    return f"""{p} () => ({p}_logits, {p}_k, {p}_v, {p}_ek, {p}_ev) {{
          {caches}
          {_attend(f"{p}_a", "q", f"{p}_k", f"{p}_v", f"{p}_allowed")}
          {_attend(f"{p}_b", "q", *cross, "real")}
          {p}_sum = Add({p}_a, {p}_b)
          {p}_logits = MatMul({p}_sum, head)
    }}"""


def merged_decoder():
    """One If holds both steps. The later one must be given a single token."""
    return _model(
        f"""g (int64[batch,m] encoder_attention_mask, int64[batch,n] input_ids,
               float[batch,m,32] encoder_hidden_states,
               {_CACHES.format(".decoder")},
               {_CACHES.format(".encoder").replace("past,", "kept,")},
               bool[1] use_cache_branch)
           => ({_RESULTS.format(".decoder")},
               float[batch,2,kept,16] "present.0.encoder.key",
               float[batch,2,kept,16] "present.0.encoder.value") {{
          x = Gather(table, input_ids)
          {_project("q", "x", "wq")}
          {_project("k", "x", "wk")}
          {_project("v", "x", "wv")}
          flags = Cast<to=9>(encoder_attention_mask)
          real = Unsqueeze(flags, axes12)
          logits, "present.0.decoder.key", "present.0.decoder.value",
            "present.0.encoder.key", "present.0.encoder.value" =
            If(use_cache_branch)
            <then_branch={_branch(True)}, else_branch={_branch(False)}>
        }}""",
        **_WEIGHTS,
        **_constants(),
    )


def compiled(model, **metadata):
    onnx.helper.set_model_props(model, metadata)
    return gearshift.load(model.SerializeToString()).compile(threads=1)


@contextmanager
def slow_paths():
    """Collects what is logged about copied caches and batches taken in turn."""
    heard = []
    gearshift.set_log_level("info")
    gearshift.set_log_callback(
        lambda _, text: heard.extend(
            [text] * ("copy the caches" in text or "in turn" in text)
        )
    )
    try:
        yield heard
    finally:
        gearshift.set_log_callback(None)
        gearshift.set_log_level("off")


def run_by_hand(model, ids, **more):
    """All outputs of one plain run on `ids`, from empty state."""
    ids = np.array([ids], np.int64)
    known = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "position_ids": np.arange(ids.size)[None],
        "state": np.zeros((1, 1, 32), np.float32),
        "use_cache_branch": np.array([False]),
        **more,
    }
    empty = np.zeros((1, 2, 0, 16), np.float32)
    return model.run({i.name: known.get(i.name, empty) for i in model.inputs})


def write_chat_folder(folder):
    """A folder as the GenAI builder leaves it, with a token for each byte."""
    folder.mkdir(exist_ok=True)
    onnx.save(grouped_decoder(), folder / "model.onnx")
    decoder = {"filename": "model.onnx"}
    config = {"context_length": POSITIONS, "decoder": decoder, "type": "llama"}
    (folder / "genai_config.json").write_text(json.dumps({"model": config}))
    # Byte-level tokenizers stand in for unprintable bytes from U+0100 on.
    others = iter(range(256, 512))
    printable = {*range(33, 127), *range(161, 173), *range(174, 256)}
    letters = [chr(b if b in printable else next(others)) for b in range(256)]
    byte_level = {"type": "ByteLevel", "add_prefix_space": False}
    byte_level |= {"trim_offsets": False, "use_regex": True}
    flags = dict.fromkeys(
        ["single_word", "lstrip", "rstrip", "normalized"], False
    )
    tokenizer = {
        "version": "1.0",
        "added_tokens": [
            {"id": i, "content": f"<{i}>", "special": True, **flags}
            for i in range(256, VOCABULARY)
        ],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {
            "type": "BPE",
            "vocab": {c: i for i, c in enumerate(letters)},
            "merges": [],
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    template = (
        "{% for m in messages %}{{ m.role[0] }}:{{ m.content }}{{ eos_token }}"
        "{% endfor %}{% if add_generation_prompt %}a:{% endif %}"
    )
    (folder / "tokenizer_config.json").write_text(
        json.dumps({"eos_token": "<256>", "chat_template": template})
    )
