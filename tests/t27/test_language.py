"""The rules of the language, one small program each."""

import pytest

DECLARATIONS = """
const RATE : f32 = 0.25;        var steps : u32 = 0;        const Row = [4]f32;
const N = 2 * HALF;             const HALF = 2;             var snapshot = steps;
const Line = struct { w : f32, b : f32 };      struct Pair { lo : f64; hi : f64; }
const Mode = enum(u8) { off = 0, on = 1 };     enum Side { left, right }
fn twice(x: f32) -> f32 { return x + x; }      pub fn half(x: f32) f32 { return x / 2.0; }
fn next() -> u32 { steps += 1; return steps; }
fn fill(v: []f32, x: f32) { for i in 0..v.len { v[i] = x; } }
fn sum(v: []const f32) -> f32 { var s = 0.0; for (v) |x| { s += x; } return s; }
fn spoil(row: Row) -> f32 { row[0] = 9.0; return row[0]; }
fn find(x: i32) -> ?i32 { return if (x > 0) x else null; }
fn factorial(n: u64) -> u64 { if (n == 0) return 1; return n * factorial(n - 1); }
fn expect(n: u32) { steps = n; }
fn forgetful(x: i32) -> i32 { if x > 0 { return 1; } }
fn guarded(n: u8) -> u8 { assert n > 0; return n; }
fn stub() -> i32 { }
"""

TRUE_CLAIMS = """
0x2A == 42 and 0b1010 == 1_0 and 'a' == 97 and '\\n' == 10 and 3u32 == 3 and 1e-6 < 0.5f32
1 + 2 * 3 == 7 and 1 << 2 + 1 == 8 and 6 & 3 | 8 == 10 and 6 ^ 3 & 1 == 7 and 10 - 3 - 2 == 5
true or 1 / 0 == 0 && false
not false and !(1 > 2) and !(false and 1 / 0 == 0)
-7 / 2 == -3 and -7 % 2 == -1 and 7 % -2 == 1 and @mod(-7, 2) == 1 and @rem(-7, 2) == -1
~0u8 == 255 and ~0i8 == -1 and (0xF0u8 & ~0x30) == 0xC0 and 0x81u8 << 1 == 2
300 as u8 == 44 and 200u8 as i8 == -56 and -1 as u16 == 65535
-2.9 as i32 == -2 and 1e30 as i8 == 127 and -1.0 as u8 == 0 and (0.0 / 0.0) as i32 == 0
1.0 / 0.0 > 1e308 and -1.0 / 0.0 < -1e308 and 0.0 / 0.0 != 0.0 / 0.0 and 1.0 / -0.0 < 0.0
16777216.0f32 + 1.0 == 16777216.0 and 16777216.0 + 1.0 == 16777217.0
0.1f32 == 0.1 and 0.1f32 != 0.1f64 and 3e38f32 * 2.0 == 1.0 / 0.0
((1 << 60) + (1 << 36) + 1) as f32 == ((1 << 60) + (1 << 37)) as f32
(1 << 100) / (1 << 98) == 4 and N == 4
@round(2.5) == 3.0 and @round(-2.5) == -3.0 and @round(0.49999999999999994) == 0.0
@sqrt(9.0) == 3.0 and @exp2(3.0) == 8.0 and @pow(2.0, -1.0) == 0.5 and @pow(3, 4) == 81
@log(0.0) < -1e308 and @exp(1e3) > 1e308 and @sqrt(-1.0) != @sqrt(-1.0) and @pow(-1e200, 3.0) < 0.0
@min(1, 2) == 1 and @max(RATE, 1.0) == 1.0 and @abs(-3) == 3 and @max(0.0 / 0.0, 1.0) == 1.0
twice(@floatFromInt(2u8)) == 4.0 and @as(u8, @intFromFloat(2.9)) == 2
twice(@floatCast(0.1f64)) == 0.2 and @as(f32, @floatFromInt(16777217)) == 16777216.0
Mode.on == Mode::on and .off != Mode.on and @intFromEnum(Side.right) == 1
@as(Mode, @enumFromInt(1)) == .on and switch (Mode.off) { .on => 1, else => 2 } == 2
switch (3) { 1, 3 => true, else => false } and if 1 > 2 { false } else { true }
(if (RATE > 0.0) -1 else 1) == -1 and (if (false) Mode.on else .off) == .off
Line{ .w = 1.0, .b = 2.0 } == Line{ b = 2.0, w = 1.0 } and Pair{ lo: 1.0, hi: 2.0 }.hi == 2.0
[0.0] ** 2 == [0.0; 2] and [_]f32{1.0, 2.0}.len == 2 and [1, 2] ** 2 == [1, 2, 1, 2]
sum([]) == 0.0 and sum(&[1.0, 2.0]) == 3.0 and sum([1.0, 2.0, 4.0][1..3]) == 6.0
"ab" == "ab" and "ab" != "abc" and "é".len == 2 and "a\\x41"[1] == 'A'
find(2).? == 2 and find(2) == 2 and find(-1) == null
factorial(20) == 2432902008176640000 /* a /* nested */ comment */
""".strip().splitlines()

PROGRAMS = """
var a : Row = [1.0] ** 4; var b = a; b[0] = 2.0; assert a[0] == 1.0 and spoil(a) != a[0];
var a = [[1, 2]] ** 2; a[0][0] = 5; assert a[1][0] == 1;
var a : Row = undefined; fill(&a, 1.0); fill(a[1..3], 2.0); assert a == [1.0, 2.0, 2.0, 1.0];
var a = [1.0, 2.0]; const v = &a; a = [3.0, 4.0]; assert sum(v) == 7.0;
var p = Line{ .w = 1.0, .b = 0.0 }; const q = p; p.w += 1.0; assert q.w == 1.0 and p.w == 2.0;
const whole = [1, 2]; assert sum(&whole) == 3.0;
var s = 0.0; s += 0.1f32; assert s == 0.1f32;
var s = 0.1; s += 0.2; assert s == 0.30000000000000004;
const x = 0.1; assert twice(x) == 0.2f32 and x + 0.0f64 == 0.1f64;
var v = [0, 0, 0]; v[next()] += 5; assert steps == 1 and v[1] == 5 and snapshot == 0;
var n = 0; for i in 1..=4 { n += i; } for (i in 0..2) { n += 100; } assert n == 210;
var i = 0; var n = 0; while (i < 9) : (i += 1) { if (i == 2) continue; n += 1; } assert n == 8;
var n = 0; for (0..9) |i| { while true { break; } if i == 3 { break; } n += 1; } assert n == 3;
let mut x = 5; x <<= 2; x |= 1; x %= 8; x ^= 1; x >>= 1; x *= 3; x -= 1; x /= 2; assert x == 2;
const x = 1; { const x = 2; assert x == 2; } _ = next(); assert x == 1;
const on = true; var y = 0; if on { y = 1; } else if (y) + 1 > 0 { y = 2; } assert y == 1;
var x : i32 = undefined; x = 1; assert!(x == 1); assert !(x == 2); assert (x - 2) < 0;
assert_eq(1, 1); assert_eq!(2, 2); @compileAssert(N == 4); assert(N > 0, "why");
try std.testing.expect(true); try expectEqual(.on, Mode.on); try expectApproxEqAbs(1.0, 1.1, 0.2);
guarded(1);
expect(7); @setEvalBranchQuota(9); assert steps == 7;
""".strip().splitlines()


@pytest.mark.parametrize("claim", TRUE_CLAIMS)
def test_true_claims_pass_and_their_negations_fail(outcome, claim):
    assert outcome(f"const holds = {claim};\nassert holds;", DECLARATIONS) == ("pass", None)
    assert outcome(f"assert !({claim});", DECLARATIONS) == ("fail", "run.false")


@pytest.mark.parametrize("program", PROGRAMS)
def test_programs_pass(outcome, program):
    assert outcome(program, DECLARATIONS) == ("pass", None)


@pytest.mark.parametrize(
    ("program", "code"),
    [
        ("assert!(1 == 2);", "false"),
        ('assert(1 == 2, "why");', "false_because"),
        ("try expectApproxEqAbs(1.0, 2.0, 0.5);", "false"),
        ("var x : u8 = 255; x += 1;", "overflow"),
        ("var x : usize = 0; x -= 1;", "overflow"),
        ("var x = 9223372036854775807; x += 1;", "overflow"),
        ("var x : i8 = -128; x = -x;", "overflow"),
        ("_ = factorial(21);", "overflow"),
        ("_ = @as(u8, 256);", "overflow"),
        ("var x : u32 = 300; const y : u8 = @intCast(x);", "overflow"),
        ("const x : i32 = @intFromFloat(0.0 / 0.0);", "overflow"),
        ("const m : Mode = @enumFromInt(2);", "overflow"),
        ("var z = 0; _ = 1 / z;", "division"),
        ("_ = 1 % 0;", "division"),
        ("_ = 1u8 << 8;", "shift"),
        ("_ = @pow(2, 99999999999);", "power"),
        ("const v = [1, 2]; _ = v[2];", "index"),
        ("var v = [1, 2]; v[-1] = 0;", "index"),
        ("const v = [1, 2, 3]; _ = v[0..1][1];", "index"),
        ("const v = [1, 2]; _ = v[1..3];", "index"),
        ("const v = [1f32, 2f32][0..1]; const i : usize = 1; _ = v[i] - v[i];", "index"),
        ("var a : Row = undefined; const v = &a; _ = v[0usize] - v[0usize];", "undefined"),
        ("var x : f32 = undefined; _ = x + 1.0;", "undefined"),
        ("var a : Row = undefined; a[0] += 1.0;", "undefined"),
        ("_ = find(-1).?;", "null"),
        ("_ = switch (5) { 1 => 2 };", "no_arm"),
        ("_ = forgetful(0);", "no_return"),
    ],
)
def test_run_time_faults_fail(outcome, program, code):
    assert outcome(program, DECLARATIONS) == ("fail", f"run.{code}")


@pytest.mark.parametrize(
    ("program", "code"),
    [
        ("assert stub() == 0;", "check.stub"),
        ("assert missing(1) == 0;", "check.unknown"),
        ("const x = 1; x = 2;", "check.constant"),
        ("RATE = 1.0;", "check.constant"),
        ("const a = [1.0]; a[0] = 2.0;", "check.constant"),
        ("const a : [1]f32 = [1.0]; fill(&a, 2.0);", "check.read_only"),
        ("_ = twice(1.0f64);", "check.needs_cast"),
        ("var n = 1; _ = n * RATE;", "check.mixed_numbers"),
        ("assert 1 and true;", "check.mismatch"),
        ("assert 2.0 ** 2 == 4.0;", "check.not_power"),
        ("assert 1 < 2 < 3;", "syntax.unexpected"),
        ("var x = undefined;", "check.undefined"),
        ("_ = Line{ .w = 1.0 };", "check.missing_fields"),
        ("_ = twice();", "check.arguments"),
        ("break;", "check.no_loop"),
    ],
)
def test_what_cannot_be_checked_is_unsupported(outcome, program, code):
    assert outcome(program, DECLARATIONS) == ("unsupported", code)


@pytest.mark.parametrize(
    "program",
    [
        "",
        "_ = twice(1.0);",
        "assert true;",
        "const result = guarded(1);",
        "const result = guarded(1); assert result != undefined;",
        "const result = twice(1.0); assert result != undefined;",
        "const result = missing(); assert result != undefined;",
        "assert twice(1.0) != undefined and true;",
        "assert twice(1.0) == 2.0 or true;",
        "for (0..0) |i| { assert i == 1; }",
    ],
)
def test_a_check_that_cannot_fail_is_vacuous(outcome, program):
    assert outcome(program, DECLARATIONS) == ("vacuous", "check.vacuous")
