//! Deals the features' uses to kernels, and writes the kernels and their launches.

use super::writer::Writer;

const KERNELS: usize = 6;
/// How many kernels share one feature.
const AUDIENCE: usize = 3;

/// The kernels that a feature may go to.
#[derive(Clone, Copy)]
pub enum Audience {
    Any,
    /// The same few for all such features.
    Few,
}

#[derive(Default)]
pub struct Kernels {
    statements: [Vec<String>; KERNELS],
    helpers: usize,
}

impl Kernels {
    pub fn deal(&mut self, writer: &mut Writer, uses: Vec<String>, audience: Audience) {
        let candidates = match audience {
            Audience::Any => KERNELS,
            Audience::Few => AUDIENCE,
        };
        let audience = writer.random.choose_multiple(0..candidates, AUDIENCE);
        for mut statement in uses {
            while writer.random.u32(..4) == 0 {
                statement = self.through_helper(writer, &statement);
            }
            for kernel in writer.random.choose_multiple(audience.iter().copied(), 2) {
                self.statements[kernel].push(statement.clone());
            }
        }
    }

    /// A call to a new function that holds `statement`.
    fn through_helper(&mut self, writer: &mut Writer, statement: &str) -> String {
        let name = format!("helper{}", self.helpers);
        self.helpers += 1;
        writer.define_function(&format!("unsigned {name}(unsigned x)"), &format!("{{ {statement} return x; }}"));
        format!("x = {name}(x);")
    }

    /// Returns a part of each kernel's symbol.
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
            let exchange = match name {
                name if name == giver => format!("if (in < 0) return (long){address};"),
                name if name == taker => format!("if (in < 0) return ~in == (long){address};"),
                _ => String::new(),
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
    let (file, shape) = (writer.any_file(), writer.pick(&["SINGLE", "LOOP"]));
    let (head, function) = (format!("KERNEL_HEAD({name})"), name.replace("kernel", "body"));
    let definition = format!("{head} {shape}({function})");
    let launch = match writer.random.u32(..4) {
        // Each file that launches a template has a copy of it.
        0 => {
            writer.define_in(file, &format!("long {function}(long in)"), body);
            writer.header.host += &format!("template <int N> {definition}\n");
            format!("LAUNCH({name}<1>, in)")
        }
        1 => {
            writer.add(file, &format!("static D long {function}(long in) {body}"));
            writer.header.host += &format!("long run_{function}(long);\n");
            writer.files[file].host +=
                &format!("static {definition}\nlong run_{function}(long in) {{ return LAUNCH({name}, in); }}\n");
            format!("run_{function}(in)")
        }
        _ => {
            writer.add(file, &format!("static D long {function}(long in) {body}"));
            writer.header.host += &format!("{head};\n");
            writer.files[file].host += &format!("{definition}\n");
            format!("LAUNCH({name}, in)")
        }
    };
    writer.header.host += &format!("#define RUN_{name}(in) {launch}\n");
}
