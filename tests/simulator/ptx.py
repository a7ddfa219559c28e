"""Translates the PTX that NVRTC emits for CuPy's kernels to C. An unknown instruction is an error.

A kernel becomes a function that runs one thread as far as its next barrier, and returns that barrier's number.
"""

import re

_C_TYPES = {
    **{f"{kind}{bits}": f"{'' if kind == 's' else 'u'}int{bits}_t" for kind in "sub" for bits in (8, 16, 32, 64)},
    **{"f16": "_Float16", "f32": "float", "f64": "double", "pred": "uint8_t"},
}
_WARP_BARRIERS = 1000  # their numbers start here
_DYNAMIC_SHARED = 1 << 16  # where it starts

_PROLOGUE = f"""
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
typedef union {{ {" ".join(f"{c_type} {name};" for name, c_type in _C_TYPES.items())} }} Register;
static _Alignas(16) char shared[{2 * _DYNAMIC_SHARED}], sink[64];
static uint64_t *bounds, low, high;  // each block's start and end, and those of the block last used
static int fault;

static void *checked(uint64_t address, int size) {{
    if (address % size) {{ fault = 2; return sink; }}
    if (address >= low && address + size <= high) return (void *)address;
    for (uint64_t *block = bounds; *block; block += 2)
        if (address >= block[0] && address + size <= block[1]) {{
            low = block[0]; high = block[1];
            return (void *)address;
        }}
    fault = 1;
    return sink;
}}
"""

_KERNEL = """
typedef struct {{
    Register r[{registers}]; _Alignas(16) char local[{local_bytes}];
    uint32_t id[3], shuffled; int barrier, number;  // the barrier is -1 once the thread has ended
}} Thread_{name};

static int step_{name}(Thread_{name} *t, void **parameters, uint32_t *shape, uint32_t *block) {{
    switch (t->barrier) {{
        case 0:;
        {code}
    }}
    return -1;
}}

int launch_{name}(uint32_t *shape, void **parameters, uint64_t *all_bounds) {{
    bounds = all_bounds; low = high = fault = 0;
    int count = shape[3] * shape[4] * shape[5];
    Thread_{name} *t = calloc(count, sizeof *t);
    uint32_t block[3];
    for (block[2] = 0; block[2] < shape[2]; block[2]++)
    for (block[1] = 0; block[1] < shape[1]; block[1]++)
    for (block[0] = 0; block[0] < shape[0]; block[0]++) {{
        for (int i = 0; i < count; i++) {{
            t[i].barrier = 0; t[i].number = i;
            t[i].id[0] = i % shape[3]; t[i].id[1] = i / shape[3] % shape[4]; t[i].id[2] = i / shape[3] / shape[4];
        }}
        // Each warp in turn runs through its own barriers to the block's next one.
        for (int live = count; live;)
            for (int warp = 0; warp < count; warp += 32)
                for (int least = 0, more = 1; more; least = {warp_barriers}) {{
                    more = 0;
                    for (int i = warp; i < count && i < warp + 32; i++)
                        if (t[i].barrier >= least) {{
                            t[i].barrier = step_{name}(t + i, parameters, shape, block);
                            live -= t[i].barrier < 0;
                            more |= t[i].barrier >= {warp_barriers};
                        }}
                }}
    }}
    free(t);
    return fault;
}}
"""

_SPECIAL_REGISTERS = {"tid": "t->id", "ntid": "(shape + 3)", "ctaid": "block", "nctaid": "shape"}
_ROUNDINGS = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
_DIRECTED = {"rm": ("f > exact", "-INFINITY"), "rp": ("f < exact", "INFINITY"), "rz": ("fabs(f) > fabs(exact)", "0")}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_COMPARISONS |= {"lo": "<", "ls": "<=", "hi": ">", "hs": ">="}
_LANES = {"down": "lane + {}", "bfly": "lane ^ {}", "idx": "(lane & mask) | ({} & 31 & ~mask)"}
_ANY_TYPE = {"add": "{0} + {1}", "sub": "{0} - {1}", "neg": "-{0}"}
_FLOAT = _ANY_TYPE | {
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "fma": "fma{suffix}({0}, {1}, {2})",
    "abs": "fabs({0})",
    "min": "fmin({0}, {1})",
    "max": "fmax({0}, {1})",
    "ex2": "exp2({0})",
    "lg2": "log2({0})",
    "rcp": "1 / {0}",
    "sqrt": "sqrt({0})",
    "rsqrt": "1 / sqrt({0})",
    "tanh": "tanh({0})",
    "copysign": "copysign({1}, {0})",
}
_INTEGER = _ANY_TYPE | {
    "div": "{1} ? {0} / {1} : -1",
    "rem": "{1} ? {0} % {1} : -1",
    "abs": "llabs({0})",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "not": "~{0}",
    "popc": "__builtin_popcountll({0})",
    "clz": "{0} ? __builtin_clzll({0}) - (64 - 8 * sizeof {0}) : 8 * sizeof {0}",
}


def translate(ptx):
    """Returns C with a function launch_NAME for each kernel."""
    ptx, parts, symbols, shared = re.sub(r"//.*", "", ptx), [_PROLOGUE], {}, 0
    for extern, kind, name, count in re.findall(
        r"(\.extern )?\.shared \.align \d+ \.(\w+) ([\w$]+)(?:\[(\d*)\])?;", ptx
    ):
        symbols[name] = str(_DYNAMIC_SHARED if extern else shared)
        shared += (int(count or 1) * _bits(kind) // 8 + 15) // 16 * 16
    tables = re.findall(r"\.(?:global|const) \.align \d+ \.(\w+) ([\w$]+)\[(\d+)\](?: = (\{.*?\}))?;", ptx)
    for index, (kind, name, count, values) in enumerate(tables):
        parts.append(f"static _Alignas(16) {_C_TYPES[kind]} table{index}[{count}] = {values or '{0}'};")
        symbols[name] = f"(uint64_t)table{index}"
    entry = r"\.entry ([\w$]+)\((.*?)\)[^{]*\{(.*?)\n\}\s*(?=\Z|\n\s*\.(?:visible|func|entry|weak))"
    parts += [_Kernel(symbols).translate(*found) for found in re.findall(entry, ptx, re.S)]
    return "\n".join(parts)


def _bits(kind):
    return int(kind[1:])


def _vector(operand):
    return [each.strip() for each in operand.strip("{}").split(",")]


class _Kernel:
    """Translates one kernel. The method op_NAME gives the C for an instruction of that name."""

    def __init__(self, symbols):
        self.symbols, self.registers, self.barriers = dict(symbols), {}, 0
        self.words, self.kinds, self.kind = [], [], None  # of the instruction in hand; `kind` is its last type

    def translate(self, name, parameters, body):
        for index, parameter in enumerate(re.findall(r"([\w$]+_param_\d+)", parameters)):
            self.symbols[parameter] = f"(uint64_t)parameters[{index}]"
        code, local_bytes = [], 16
        for statement in re.sub(r"(\$L__\w+):", r"\1:;", body).split(";"):
            statement = re.sub(r"^[\s{}]+", "", statement).strip()
            if local := re.match(r"\.local .* (\w+)\[(\d+)\]", statement):
                self.symbols[local[1]], local_bytes = "(uint64_t)t->local", int(local[2])
            elif statement.endswith(":"):
                code.append(f"{statement[1:]};")
            elif statement and not statement.startswith("."):
                code.append(self.instruction(statement))
        sizes = {"registers": len(self.registers) + 1, "local_bytes": local_bytes, "warp_barriers": _WARP_BARRIERS}
        return _KERNEL.format(name=name, code="\n".join(code), **sizes)

    def instruction(self, statement):
        if statement.startswith("@"):
            predicate, statement = statement.split(None, 1)
            return f"if ({self.value(predicate[1:], 'pred')}) {self.instruction(statement)}"
        opcode, *rest = statement.split(None, 1)
        self.words = opcode.split(".")
        self.kinds = [word for word in self.words if word in _C_TYPES]
        self.kind = self.kinds[-1] if self.kinds else None
        operands = [each.strip() for each in re.findall(r"\s*\{[^}]*\}|[^,]+", "".join(rest))]
        return f"{{ {getattr(self, f'op_{self.words[0]}', self.arithmetic)(*operands)} }}"

    def value(self, operand, kind=None):
        kind = kind or self.kind
        if operand in self.symbols:
            return f"({self.symbols[operand]})"
        if special := re.fullmatch(r"%(tid|ntid|ctaid|nctaid)\.([xyz])", operand):
            return f"{_SPECIAL_REGISTERS[special[1]]}[{'xyz'.index(special[2])}]"
        if re.fullmatch("0[fd][0-9A-F]{8,16}", operand):
            return f"((Register){{.u64 = 0x{operand[2:]}ULL}}).{kind}"
        if re.fullmatch(r"-?(0x[0-9a-fA-F]+|\d+)U?", operand):
            return f"((Register){{.u64 = {operand.rstrip('U')}ULL}}).{kind}"
        if operand.startswith("!"):
            return f"!{self.value(operand[1:], kind)}"
        if operand.startswith("%") and not re.fullmatch(r"%[a-z]+\d+|%SPL?|%temp", operand):
            raise NotImplementedError(operand)
        return f"t->r[{self.registers.setdefault(operand, len(self.registers))}].{kind}"

    def place(self, operand, index=0):
        """Element `index` of the memory at [base+offset]."""
        (base, _, offset), size = operand[1:-1].partition("+"), _bits(self.kind) // 8
        is_shared = any(word.startswith("shared") for word in self.words)
        address = f"({self.value(base, 'u32' if is_shared else 'u64')} + ({offset or 0}) + {index * size})"
        if is_shared:
            address = f"(shared + {address})"
        elif "global" in self.words and base not in self.symbols:
            address = f"checked({address}, {size})"
        return f"*({_C_TYPES[self.kind]} *){address}"

    def assign(self, target, expression, kind=None):
        """An integer is extended to the whole register."""
        kind = kind or self.kind
        return f"{self.value(target, kind if kind[0] in 'fp' else f'{kind[0]}64')} = ({_C_TYPES[kind]})({expression});"

    def barrier(self, of_warp):
        self.barriers += 1
        number = self.barriers + _WARP_BARRIERS * of_warp
        return f"return {number}; case {number}:;"

    def unknown(self):
        return NotImplementedError(".".join(self.words))

    def arithmetic(self, target=None, *sources):
        table = _FLOAT if self.kind and self.kind[0] == "f" else _INTEGER
        if not self.kind or self.words[0] not in table or {"cc", "sat"} & set(self.words):
            raise self.unknown()
        formula = "!{0}" if (self.words[0], self.kind) == ("not", "pred") else table[self.words[0]]
        return self.assign(target, formula.format(*map(self.value, sources), suffix="f" if self.kind == "f32" else ""))

    def op_ret(self):
        return "return -1;"

    def op_trap(self):
        return "fault = 3; return -1;"

    def op_bra(self, label):
        return f"goto {label[1:]};"

    def op_bar(self, *_):
        if "sync" not in self.words:
            raise self.unknown()
        return self.barrier("warp" in self.words)

    op_barrier = op_bar

    def op_shfl(self, targets, source, lane, clamp, _members):
        if self.words[2] not in _LANES:
            raise self.unknown()
        target, _, predicate = targets.partition("|")
        return f"""
            t->shuffled = {self.value(source)}; {self.barrier(True)}
            int lane = t->number % 32, clamp = {self.value(clamp)}, mask = clamp >> 8 & 31;
            int other = {_LANES[self.words[2]].format(self.value(lane))};
            int valid = other <= ((lane & mask) | (clamp & 31 & ~mask));
            {self.assign(target, "t[valid ? other - lane : 0].shuffled")}
            {self.assign(predicate, "valid", "pred") if predicate else ""} {self.barrier(True)}"""

    def op_ld(self, targets, address):
        """All are read before any is assigned, as one may hold the address."""
        targets = list(enumerate(_vector(targets)))
        reads = [f"Register v{index} = {{.{self.kind} = {self.place(address, index)}}};" for index, _ in targets]
        return " ".join(reads + [self.assign(each, f"v{index}.{self.kind}") for index, each in targets if each != "_"])

    def op_st(self, address, sources):
        return " ".join(f"{self.place(address, i)} = {self.value(each)};" for i, each in enumerate(_vector(sources)))

    def op_atom(self, target, address, amount):
        if "add" not in self.words:
            raise self.unknown()
        add = f"{_C_TYPES[self.kind]} *p = &{self.place(address)}, old = *p; *p = old + {self.value(amount)};"
        return add + self.assign(target, "old")

    def op_mov(self, target, source):
        if not (target + source).count("{"):
            return self.assign(target, self.value(source))
        parts = list(enumerate(_vector(target if target.startswith("{") else source)))
        bits = _bits(self.kind) // len(parts)
        if target.startswith("{"):
            return " ".join(self.assign(each, f"{self.value(source)} >> {i * bits}", f"u{bits}") for i, each in parts)
        return self.assign(
            target, " | ".join(f"(uint64_t){self.value(each, f'u{bits}')} << {i * bits}" for i, each in parts)
        )

    def op_cvta(self, target, source):
        if "shared" in self.words:
            raise self.unknown()
        return self.op_mov(target, source)

    def op_cvt(self, target, source):
        value = self.value(source)
        for rounding in _ROUNDINGS.keys() & self.words:
            value = f"{_ROUNDINGS[rounding]}({value})"
        return self.assign(target, f"fmin(fmax({value}, 0), 1)" if "sat" in self.words else value, self.kinds[0])

    def op_mul(self, target, a, b, addend="0"):
        if self.kind[0] == "f":
            return self.arithmetic(target, a, b)
        bits, wide = _bits(self.kind), "__int128" if self.kind[0] == "s" else "unsigned __int128"
        kind = f"{self.kind[0]}{2 * bits}" if "wide" in self.words else self.kind
        product = f"(({wide}){self.value(a)} * {self.value(b)} >> {bits if 'hi' in self.words else 0})"
        return self.assign(target, f"{product} + {self.value(addend, kind)}", kind)

    op_mad = op_mul

    def op_fma(self, target, *sources):
        if self.words[1] not in _DIRECTED or self.kind != "f32":
            return self.arithmetic(target, *sources)
        (a, b, c), (too_far, towards) = map(self.value, sources), _DIRECTED[self.words[1]]
        rounded = (
            f"double exact = (double){a} * {b} + {c}; float f = exact; if ({too_far}) f = nextafterf(f, {towards});"
        )
        return rounded + self.assign(target, "f")

    def op_setp(self, target, *sources):
        if len(sources) != 2:
            raise self.unknown()
        (a, b), test = map(self.value, sources), self.words[1]
        unordered = f"({a} != {a} || {b} != {b})"
        if test in ("nan", "num"):
            return self.assign(target, unordered if test == "nan" else f"!{unordered}", "pred")
        either = f"{unordered} ||" if test.endswith("u") else f"!{unordered} &&"
        return self.assign(target, f"{either} {a} {_COMPARISONS[test[:2]]} {b}", "pred")

    def op_selp(self, target, a, b, predicate):
        return self.assign(target, f"{self.value(predicate, 'pred')} ? {self.value(a)} : {self.value(b)}")

    def op_shl(self, target, source, count):
        count, direction = self.value(count, "u32"), "<<" if self.words[0] == "shl" else ">>"
        return self.assign(target, f"(__int128){self.value(source)} {direction} ({count} > 64 ? 64 : {count})")

    op_shr = op_shl

    def op_bfi(self, target, field, base, start, length):
        start, length = self.value(start, "u32"), self.value(length, "u32")
        mask = f"uint64_t mask = (((unsigned __int128)1 << {length}) - 1) << {start};"
        return mask + self.assign(
            target, f"({self.value(base)} & ~mask) | ((uint64_t){self.value(field)} << {start} & mask)"
        )
