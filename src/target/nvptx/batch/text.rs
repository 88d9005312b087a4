//! Recognizes the PTX modules that may be in a batch, and gives their symbols other names.
//!
//! Such a module has one kernel. It may also have:
//!
//! - local functions that it only calls;
//! - declarations of variables, and of the [`DRIVER_FUNCTIONS`];
//! - local variables in global memory whose values are numbers, such as strings;
//! - variables in shared memory that are declared within the kernel.
//!
//! Each parsing function returns `None` at anything else. None of them looks for errors that ptxas would also report
//! in a batch.

use super::TAG_PREFIX;
use super::tokens::{Tokens, is_name, is_number};
use std::collections::{BTreeMap, HashSet};

/// The functions that ptxas and the driver know by their names, which therefore get no tag.
pub const DRIVER_FUNCTIONS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];
/// The start of the name of each function that ptxas adds to a module.
pub const HELPER_PREFIX: &str = "__cuda_";
/// The starts of the names that ptxas gives a meaning of its own.
const RESERVED_PREFIXES: [&str; 5] = [HELPER_PREFIX, "__nv_reserved", "__UDT", "__UFT", "_param"];

/// The pragmas that concern only the loop or the instruction that they are written at.
const KNOWN_PRAGMAS: [&str; 2] = ["nounroll", "used_bytes_mask"];
const LAUNCH_BOUNDS: [&str; 4] = [".maxntid", ".reqntid", ".minnctapersm", ".maxnreg"];

/// The instructions that leave no mark on a cubin outside their own function, other than a helper. The list is sorted.
#[rustfmt::skip]
const KNOWN_INSTRUCTIONS: &[&str] = &[
    "abs", "activemask", "add", "addc", "and", "atom", "bar", "barrier", "bfe", "bfi", "bfind", "bmsk", "bra", "brev",
    "brx", "call", "clz", "cnot", "copysign", "cos", "cp", "cvt", "cvta", "div", "dp2a", "dp4a", "ex2", "exit", "fence",
    "fma", "fns", "isspacep", "ld", "ldmatrix", "ldu", "lg2", "lop3", "mad", "mad24", "madc", "match", "max", "membar",
    "min", "mma", "mov", "mul", "mul24", "nanosleep", "neg", "not", "or", "popc", "prefetch", "prmt", "rcp", "red",
    "redux", "rem", "ret", "rsqrt", "sad", "selp", "set", "setp", "shf", "shfl", "shl", "shr", "sin", "slct", "sqrt",
    "st", "sub", "subc", "szext", "tanh", "testp", "trap", "vote", "xor",
];
/// The starts of the modifiers by which those instructions use the features of sm_90 that concern a whole cubin.
const UNKNOWN_MODIFIERS: [&str; 6] = ["bulk", "cluster", "mbarrier", "proxy", "shared::cluster", "tensor"];

/// A PTX module that may be in a batch.
#[derive(Default)]
pub struct KernelModule<'t> {
    text: &'t str,
    /// The offset of the end of the `.address_size` directive.
    header_end: usize,
    version: &'t str,
    target: &'t str,
    pub kernel: &'t str,
    /// The tokens of the kernel's launch bounds.
    launch_bounds: Vec<&'t str>,
    /// The name in each declaration and definition of a local function.
    pub functions: Vec<&'t str>,
    pub variables: Vec<Variable<'t>>,
    /// The text of the declaration of each of the [`DRIVER_FUNCTIONS`] that the module has.
    driver_functions: BTreeMap<&'t str, &'t str>,
    /// The offset of the end of each name that gets a tag.
    name_ends: Vec<usize>,
}

pub struct Variable<'t> {
    pub name: &'t str,
    pub alignment: usize,
}

impl<'t> KernelModule<'t> {
    pub fn parse(text: &'t [u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?;
        let mut parser =
            Parser { tokens: Tokens::new(text), module: Self { text, ..Self::default() }, names: Vec::new() };
        parser.header()?;
        while !parser.tokens.is_at_end() {
            parser.item()?;
        }
        parser.finish()
    }

    /// Returns whether this module and `other` may be in one batch.
    pub fn agrees_with(&self, other: &KernelModule) -> bool {
        let is_declared_alike =
            |(name, text): (&&str, &&str)| other.driver_functions.get(name).is_none_or(|others| others == text);
        self.version == other.version
            && self.target == other.target
            && self.launch_bounds == other.launch_bounds
            && self.driver_functions.iter().all(is_declared_alike)
    }

    pub fn header(&self) -> &'t str {
        &self.text[..self.header_end]
    }

    /// Appends all that follows the header to `joined`, with `tag` after each of the module's names.
    pub fn append_body(&self, joined: &mut String, tag: &str) {
        let mut start = self.header_end;
        for &end in &self.name_ends {
            joined.push_str(&self.text[start..end]);
            joined.push_str(tag);
            start = end;
        }
        joined.push_str(&self.text[start..]);
    }
}

struct Parser<'t> {
    tokens: Tokens<'t>,
    module: KernelModule<'t>,
    /// Every name in the text so far. Instructions are not among them, since a symbol may be called `add`.
    names: Vec<Name<'t>>,
}

/// One occurrence of the name of a symbol, a label, a parameter or a register.
struct Name<'t> {
    text: &'t str,
    end: usize,
    /// Whether the name is in a call or is being declared. Anywhere else, a function's name takes its address.
    may_be_function: bool,
}

impl<'t> Parser<'t> {
    fn header(&mut self) -> Option<()> {
        self.tokens.expect(".version")?;
        self.module.version = self.tokens.take()?;
        self.tokens.expect(".target")?;
        self.module.target = self.tokens.take()?;
        self.tokens.expect(".address_size")?;
        self.tokens.expect("64")?;
        self.module.header_end = self.tokens.offset;
        Some(())
    }

    /// Parses one declaration or definition at the module's scope.
    fn item(&mut self) -> Option<()> {
        match self.tokens.take()? {
            ".visible" | ".weak" => self.kernel(),
            ".func" => self.local_function(),
            ".global" => self.variable_definition(),
            ".extern" => match self.tokens.take()? {
                ".func" => self.driver_function(),
                ".global" | ".const" | ".shared" => {
                    self.variable()?;
                    self.tokens.expect(";")
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn kernel(&mut self) -> Option<()> {
        self.tokens.expect(".entry")?;
        if !self.module.kernel.is_empty() {
            return None;
        }
        self.module.kernel = self.symbol()?;
        self.tokens.expect("(")?;
        self.parameters()?;

        while !self.tokens.take_if("{") {
            let token = self.tokens.take()?;
            if !LAUNCH_BOUNDS.contains(&token) && !is_number(token) && token != "," {
                return None;
            }
            self.module.launch_bounds.push(token);
        }
        self.body(true)
    }

    fn local_function(&mut self) -> Option<()> {
        self.result()?;
        let name = self.symbol()?;
        self.after_function_name()?;
        self.module.functions.push(name);
        if self.tokens.take_if(";") {
            return Some(());
        }
        self.tokens.expect("{")?;
        self.body(false)
    }

    fn driver_function(&mut self) -> Option<()> {
        let start = self.tokens.offset;
        self.result()?;
        let name = self.tokens.take()?;
        self.after_function_name()?;
        self.tokens.expect(";")?;

        let earlier = self.module.driver_functions.insert(name, &self.module.text[start..self.tokens.offset]);
        if DRIVER_FUNCTIONS.contains(&name) && earlier.is_none() { Some(()) } else { None }
    }

    /// Parses the result of a function, if it has one.
    fn result(&mut self) -> Option<()> {
        if self.tokens.take_if("(") { self.parameters() } else { Some(()) }
    }

    fn after_function_name(&mut self) -> Option<()> {
        self.tokens.expect("(")?;
        self.parameters()?;
        self.tokens.take_if(".noreturn");
        Some(())
    }

    /// Parses the rest of a list of parameters, with its closing parenthesis.
    fn parameters(&mut self) -> Option<()> {
        loop {
            match self.tokens.take()? {
                ")" => return Some(()),
                ".texref" | ".samplerref" | ".surfref" => return None,
                token => self.note_if_name(token, false)?,
            }
        }
    }

    /// Parses what follows the state space of a variable, up to its value.
    fn variable(&mut self) -> Option<()> {
        self.tokens.expect(".align")?;
        let alignment = self.tokens.take()?.parse().ok().filter(|number: &usize| number.is_power_of_two())?;
        // The type is a letter and a number of bits.
        let bits = self.tokens.take()?.strip_prefix('.')?.strip_prefix(['b', 'f', 's', 'u'])?;
        if !is_number(bits) {
            return None;
        }

        let name = self.symbol()?;
        if self.tokens.take_if("[") && !self.tokens.take_if("]") {
            self.tokens.take().filter(|length| is_number(length))?;
            self.tokens.expect("]")?;
        }
        self.module.variables.push(Variable { name, alignment });
        Some(())
    }

    fn variable_definition(&mut self) -> Option<()> {
        self.variable()?;
        self.tokens.expect("=")?;
        loop {
            match self.tokens.take()? {
                ";" => return Some(()),
                "{" | "}" | "," | "-" => {}
                token if is_number(token) => {}
                _ => return None,
            }
        }
    }

    /// Parses the name in the declaration or definition of a symbol that gets a tag.
    fn symbol(&mut self) -> Option<&'t str> {
        let name = self.tokens.take()?;
        if !is_name(name) || DRIVER_FUNCTIONS.contains(&name) {
            return None;
        }
        self.note_if_name(name, true)?;
        Some(name)
    }

    /// Parses the rest of a function's body, with its closing brace.
    fn body(&mut self, is_kernel: bool) -> Option<()> {
        let mut depth = 1;
        while depth > 0 {
            let token = self.tokens.take()?;
            match token {
                // CUDA's headers write `.reg.b32`, without a space.
                _ if token.starts_with(".reg.") => self.operands(false)?,
                "{" => depth += 1,
                "}" => depth -= 1,
                "@" => {
                    self.tokens.take_if("!");
                    let predicate = self.tokens.take()?;
                    self.note_if_name(predicate, false)?;
                }
                ".pragma" => {
                    let pragma = self.tokens.take()?.trim_matches('"').split(' ').next()?;
                    if !KNOWN_PRAGMAS.contains(&pragma) {
                        return None;
                    }
                    self.tokens.expect(";")?;
                }
                ".reg" | ".param" | ".local" | ".branchtargets" => self.operands(false)?,
                // The shared variables of all other functions are in one section, whose layout is not known.
                ".shared" if is_kernel => self.operands(false)?,
                _ if is_name(token) => self.label_or_instruction(token)?,
                _ => return None,
            }
        }
        Some(())
    }

    /// Parses the rest of the label or instruction whose first token is `first`.
    fn label_or_instruction(&mut self, first: &'t str) -> Option<()> {
        let end = self.tokens.offset;
        if self.tokens.take_if(":") {
            return self.note_name(Name { text: first, end, may_be_function: false });
        }

        let mut parts = first.split('.');
        let instruction = parts.next()?;
        KNOWN_INSTRUCTIONS.binary_search(&instruction).ok()?;
        if parts.any(|modifier| UNKNOWN_MODIFIERS.iter().any(|unknown| modifier.starts_with(unknown))) {
            return None;
        }
        self.operands(instruction == "call")
    }

    /// Parses the rest of a statement, with its semicolon.
    fn operands(&mut self, is_call: bool) -> Option<()> {
        loop {
            let token = self.tokens.take()?;
            if token == ";" {
                return Some(());
            }
            self.note_if_name(token, is_call)?;
            // `r<4>` declares `r0` to `r3`. If one of those hid a symbol, its uses would get that symbol's tag.
            if is_name(token) && self.tokens.take_if("<") {
                return None;
            }
        }
    }

    /// Records `token`, which is the last token that was taken, if it is a name.
    fn note_if_name(&mut self, token: &'t str, may_be_function: bool) -> Option<()> {
        if !is_name(token) {
            return Some(());
        }
        self.note_name(Name { text: token, end: self.tokens.offset, may_be_function })
    }

    fn note_name(&mut self, name: Name<'t>) -> Option<()> {
        // In a batch, another member's declaration would hide that this module lacks one.
        let is_undeclared = DRIVER_FUNCTIONS.contains(&name.text)
            && !(name.may_be_function && self.module.driver_functions.contains_key(name.text));
        let is_reserved = RESERVED_PREFIXES.iter().any(|prefix| name.text.starts_with(prefix));
        // A dot selects an element of a vector, and a tag would have to precede it.
        if is_undeclared || is_reserved || name.text.contains('.') || name.text.contains(TAG_PREFIX) {
            return None;
        }
        self.names.push(name);
        Some(())
    }

    /// Finds the names that get a tag. A label or a register that is spelled like a symbol gets one too, and so still
    /// hides that symbol.
    fn finish(self) -> Option<KernelModule<'t>> {
        let mut module = self.module;
        // A comment in the last line would swallow the first line of the next member.
        if module.kernel.is_empty() || !module.text.ends_with('\n') {
            return None;
        }

        let variables: HashSet<&str> = module.variables.iter().map(|variable| variable.name).collect();
        let mut functions: HashSet<&str> = module.functions.iter().copied().collect();
        functions.insert(module.kernel);
        for name in &self.names {
            let is_function = functions.contains(name.text);
            if is_function && !name.may_be_function {
                return None;
            }
            if is_function || variables.contains(name.text) {
                module.name_ends.push(name.end);
            }
        }
        Some(module)
    }
}
