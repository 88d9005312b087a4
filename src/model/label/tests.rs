use super::*;

#[test]
fn kernels_are_labelled_as_their_authors_would() {
    for (symbol, expected) in [
        ("plain", "plain"),
        ("_Znot_mangled", "_Znot_mangled"),
        ("_ZN3app4grid4stepEPfi", "grid::step"),
        ("_ZN3app6detail4stepEv", "app::step"),
        ("_ZN12_GLOBAL__N_14stepEv", "step"),
        ("_ZL4stepPf__intern__b04fd23c98500190", "step"),
        ("_Z4stepB5cxx11v", "step"),
        ("_Z3mulIL4Type10ELi64ELb1EPKfEvv", "mul<10, 64, true, float*>"),
        ("_Z4copyIPKPfEvT_", "copy<float**>"),
        ("_ZN3cub17CUB_200802_SM_8004scanEv", "cub::scan"),
        ("_Z4packIJifEEvDpT_", "pack<int, float>"),
        ("_Z4fillIiTnNSt9enable_ifIXLb1EEiE4typeELi0EEvv", "fill<int>"),
        ("_Z6launchIZN4Grid4stepEvEUliE0_EvT_", "Grid::step, lambda 2"),
        ("_Z6launchIZN4GridC1EvEUlvE_EvT_", "Grid::Grid, lambda 1"),
        ("_Z6launchIZ4mainE3$_1EvT_", "main, lambda 2"),
        ("_Z6launchIZ4wrapIZ4stepvEUliE_EvT_EUlvE_EvS2_", "step, lambda 1"),
        ("_Z6launchIZZ4mainENKUlvE0_clEvEUliE_EvT_", "main, lambda 2.1"),
        ("__omp_offloading_fd01_2a3b__Z4stepPf_l42", "step [line 42]"),
        ("__omp_offloading_1_2_solve_l7_1", "solve [line 7, 1]"),
        ("__omp_offloading_1_2__Z6forallIZ4mainEUliE_EvT__l9", "main, lambda 1"),
        ("_ZTS6VecAdd", "VecAdd"),
        ("_ZTSZ4mainEUliE_", "main, lambda 1"),
    ] {
        assert_eq!(kernel_label(symbol), expected, "{symbol}");
    }
}

#[test]
fn a_function_keeps_its_own_name() {
    assert_eq!(label("_Z4callIZ4stepvEUliE_EvT_"), "call<lambda>");
    assert_eq!(label("_ZZ4stepvENKUliE_clEi"), "step, lambda 1");
    assert_eq!(label("_ZNK3AddclEi"), "Add::operator()");
}

#[test]
fn only_the_numbers_of_lambdas_are_taken_out_of_a_name() {
    let parse = UnnumberedName::parse;
    let first = parse("_Z6launchIZ4stepvEUliE_EvT_");
    let third = parse("_Z6launchIZ4stepvEUliE1_EvT_");
    assert_eq!((first.lambda_numbers, third.lambda_numbers), (vec![1], vec![3]));
    assert_eq!(first.text, third.text);
    for other in ["_Z6launchIZ4stepvEUlfE_EvT_", "_Z6launchIZ4stepiEUliE_EvT_", "_Z6launchIZ4stopvEUliE_EvT_"] {
        assert_ne!(parse(other).text, first.text, "{other}");
    }
    let region = parse("__omp_offloading_1_2__Z6forallIZ4mainEUliE_EvT__l9");
    assert_eq!(parse("__omp_offloading_3_4__Z6forallIZ4mainEUliE0_EvT__l12").text, region.text);
    assert_ne!(parse("__omp_offloading_1_2__Z6forallIZ4mainEUliE_EvT__l9_omp_outlined").text, region.text);
    assert_eq!(parse("_Z5Ultrav").text, "_Z5Ultrav");
}

#[test]
fn a_name_that_doubles_or_nests_without_end_gets_a_short_label() {
    let doubling = |level| format!("S0_IS{0}_S{0}_E", char::from_digit(level, 36).unwrap().to_ascii_uppercase());
    let doubled = format!("_Z1fI1PIiiE{}Evv", (1..35).map(doubling).collect::<String>());
    assert!(kernel_label(&doubled).starts_with("f<P<"));

    let nested = format!("_Z1fI{}iEvv", "P".repeat(1000));
    for symbol in [doubled, nested, "x".repeat(100_000), format!("_Z1fI{}Evv", "i".repeat(5000))] {
        assert!(kernel_label(&symbol).chars().count() <= MAX_LENGTH);
    }
}

#[test]
fn damaged_symbols_get_a_label() {
    const SYMBOL: &[u8] = b"_ZN3lib6launchILi256EZNS_4wrapIZN4Grid4stepEvEUliE_JiPfEEEvRKT_DpT0_EUlvE_EEvS5_";
    assert_eq!(kernel_label(str::from_utf8(SYMBOL).unwrap()), "Grid::step, lambda 1");
    for seed in 0..5000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut symbol = SYMBOL.to_vec();
        for _ in 0..random.usize(1..4) {
            let position = random.usize(2..symbol.len());
            let byte = SYMBOL[random.usize(..SYMBOL.len())];
            if random.bool() { symbol[position] = byte } else { symbol.insert(position, byte) }
        }
        let length = kernel_label(str::from_utf8(&symbol).unwrap()).chars().count();
        assert!((1..=MAX_LENGTH).contains(&length), "seed {seed}");
    }
}
