//! Distributes the features' uses, which are statements, among the kernels, and writes the kernels and their launches.

use super::writer::Writer;

const KERNELS: usize = 6;
/// How many kernels share one feature.
const KERNELS_PER_FEATURE: usize = 3;

/// The kernels that a feature may go to.
#[derive(Clone, Copy)]
pub enum Candidates {
    Any,
    /// Only the first few kernels, which are the same for all such features.
    Few,
}

#[derive(Default)]
pub struct Kernels {
    /// The statements of each kernel.
    statements: [Vec<String>; KERNELS],
    helper_count: usize,
}

impl Kernels {
    /// Picks a few kernels for a feature, and gives each of its uses to two of them, sometimes behind a chain of calls.
    pub fn distribute(&mut self, writer: &mut Writer, uses: Vec<String>, candidates: Candidates) {
        let candidate_count = match candidates {
            Candidates::Any => KERNELS,
            Candidates::Few => KERNELS_PER_FEATURE,
        };
        let chosen = writer.random.choose_multiple(0..candidate_count, KERNELS_PER_FEATURE);
        for mut statement in uses {
            while writer.random.u32(..4) == 0 {
                statement = self.wrap_in_helper(writer, &statement);
            }
            for kernel in writer.random.choose_multiple(chosen.iter().copied(), 2) {
                self.statements[kernel].push(statement.clone());
            }
        }
    }

    /// Defines a new function that holds `statement`, and returns a statement that calls it.
    fn wrap_in_helper(&mut self, writer: &mut Writer, statement: &str) -> String {
        let name = format!("helper{}", self.helper_count);
        self.helper_count += 1;
        writer.define_function(&format!("unsigned {name}(unsigned x)"), &format!("{{ {statement} return x; }}"));
        format!("x = {name}(x);")
    }

    /// Writes the kernels, and two launches of each. Returns a substring of each kernel's symbol.
    pub fn write(self, writer: &mut Writer) -> Vec<String> {
        let names: Vec<String> = (0..KERNELS).map(|number| format!("kernel{number}")).collect();

        // The host takes an address from one kernel, and shows it to another. Negative inputs ask for that.
        let addresses = writer.variable_addresses.clone();
        let address = writer.pick(&addresses);
        let pair = writer.random.choose_multiple(&names, 2);
        let (giver, taker) = (pair[0], pair[1]);
        writer.host_steps.push(format!("SHOW(RUN_{taker}(~RUN_{giver}(-1)));"));

        for (name, mut statements) in names.iter().zip(self.statements) {
            writer.random.shuffle(&mut statements);
            let exchange = if name == giver {
                format!("if (in < 0) return (long){address};")
            } else if name == taker {
                format!("if (in < 0) return ~in == (long){address};")
            } else {
                String::new()
            };
            let body = format!("{{\nunsigned x = in; {exchange}\n{}\nreturn x;\n}}", statements.join(" x *= 5;\n"));
            write_kernel(writer, name, &body);
            for _ in 0..2 {
                let input = writer.number();
                writer.host_steps.push(format!("SHOW(RUN_{name}({input}));"));
            }
        }
        names
    }
}

/// Defines a kernel, and the macro `RUN_name` with which any file launches it.
fn write_kernel(writer: &mut Writer, name: &str, body: &str) {
    let file = writer.any_file();
    let shape = writer.pick(&["SINGLE", "LOOP"]);
    let signature = format!("KERNEL_HEAD({name})");
    let function = name.replace("kernel", "body");
    let definition = format!("{signature} {shape}({function})");

    let launch = match writer.random.u32(..4) {
        // Each file that launches a template has a copy of it.
        0 => {
            writer.define_in(file, &format!("long {function}(long in)"), body);
            writer.header.host += &format!("template <int N> {definition}\n");
            format!("LAUNCH({name}<1>, in)")
        }
        // Only its own file can launch a static kernel.
        1 => {
            writer.add(file, &format!("static D long {function}(long in) {body}"));
            writer.header.host += &format!("long run_{function}(long);\n");
            writer.files[file].host +=
                &format!("static {definition}\nlong run_{function}(long in) {{ return LAUNCH({name}, in); }}\n");
            format!("run_{function}(in)")
        }
        _ => {
            writer.add(file, &format!("static D long {function}(long in) {body}"));
            writer.header.host += &format!("{signature};\n");
            writer.files[file].host += &format!("{definition}\n");
            format!("LAUNCH({name}, in)")
        }
    };
    writer.header.host += &format!("#define RUN_{name}(in) {launch}\n");
}
