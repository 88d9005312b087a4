//! Reads those commands of a GNU linker script that decide which files are linked. Whatever else a script holds is
//! left for the host linker to understand or reject.

#[derive(Debug, PartialEq)]
pub enum Command {
    /// `INPUT`, `STARTUP` or, if `group` is set, `GROUP`. Each name is a path or `-lname`.
    Files {
        names: Vec<String>,
        group: bool,
    },
    SearchDir(String),
    Include(String),
    /// `EXTERN`, which makes symbols undefined and so may extract archive members.
    Undefined(Vec<String>),
    /// `ENTRY`, whose symbol is undefined too.
    Entry(String),
}

/// The commands that take a list of names in parentheses.
const LIST_COMMANDS: [&str; 6] = ["INPUT", "STARTUP", "GROUP", "SEARCH_DIR", "EXTERN", "ENTRY"];
/// The commands that take a list in parentheses, and say only what kind of file the output is.
const OUTPUT_COMMANDS: [&str; 2] = ["OUTPUT_FORMAT", "OUTPUT_ARCH"];

/// Returns the commands in the script `text`, in order.
pub fn commands(text: &str) -> Vec<Command> {
    let mut tokens = tokenize(text).into_iter().peekable();
    let mut commands = Vec::new();
    while let Some(keyword) = tokens.next() {
        if keyword == "INCLUDE" {
            if let Some(name) = tokens.next() {
                commands.push(Command::Include(name.to_owned()));
            }
        } else if LIST_COMMANDS.contains(&keyword) && tokens.peek() == Some(&"(") {
            let names = read_list(&mut tokens);
            match keyword {
                "SEARCH_DIR" => commands.extend(names.into_iter().map(Command::SearchDir)),
                "EXTERN" => commands.push(Command::Undefined(names)),
                "ENTRY" => commands.extend(names.into_iter().map(Command::Entry)),
                _ => commands.push(Command::Files { names, group: keyword == "GROUP" }),
            }
        }
    }
    commands
}

/// Returns whether [`commands`] gives all that the script `text` says about sections and symbols. Any other command,
/// such as `SECTIONS` or an assignment, may keep a section.
pub fn only_names_inputs(text: &str) -> bool {
    let mut tokens = tokenize(text).into_iter().peekable();
    while let Some(keyword) = tokens.next() {
        if keyword == "INCLUDE" {
            tokens.next();
        } else if (LIST_COMMANDS.contains(&keyword) || OUTPUT_COMMANDS.contains(&keyword))
            && tokens.peek() == Some(&"(")
        {
            read_list(&mut tokens);
        } else {
            return false;
        }
    }
    true
}

/// Consumes a list from its opening parenthesis to the matching one. Returns the names in the list, including those
/// inside `AS_NEEDED(...)`.
fn read_list<'a>(tokens: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names = Vec::new();
    let mut depth = 0;
    for token in tokens {
        match token {
            "(" => depth += 1,
            ")" if depth == 1 => break,
            ")" => depth -= 1,
            "AS_NEEDED" => {}
            name => names.push(name.to_owned()),
        }
    }
    names
}

/// Returns how many files `text` names, if it is one `INPUT` command and nothing else.
pub fn length_of_input_list(text: &str) -> Option<usize> {
    match &tokenize(text)[..] {
        ["INPUT", "(", names @ .., ")"] if !names.contains(&"(") => Some(names.len()),
        _ => None,
    }
}

/// Returns `text` with each token replaced for which `new_name` returns a name. Comments and spacing are kept.
pub fn rename(text: &str, new_name: impl Fn(&str) -> Option<String>) -> String {
    let mut renamed = String::new();
    let mut copied_up_to = 0;
    for token in tokenize(text) {
        let Some(name) = new_name(token) else { continue };
        let start = token.as_ptr().addr() - text.as_ptr().addr();
        renamed.push_str(&text[copied_up_to..start]);
        renamed.push_str(&name);
        copied_up_to = start + token.len();
    }
    renamed.push_str(&text[copied_up_to..]);
    renamed
}

/// Splits `text` into names and parentheses, without comments and quotes. Each token is a substring of `text`, so
/// `rename` can compute a token's offset in `text` from its address.
fn tokenize(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start_matches(is_separator);
    while !rest.is_empty() {
        if let Some(comment) = rest.strip_prefix("/*") {
            (_, rest) = split_at_terminator(comment, "*/");
        } else if let Some(comment) = rest.strip_prefix('#') {
            (_, rest) = split_at_terminator(comment, "\n");
        } else if let Some(quoted) = rest.strip_prefix('"') {
            let (token, after) = split_at_terminator(quoted, "\"");
            if !token.is_empty() {
                tokens.push(token);
            }
            rest = after;
        } else {
            let name_length = rest.find(|c| is_separator(c) || c == '(' || c == ')').unwrap_or(rest.len());
            // A parenthesis ends a name, and is a token by itself.
            let (token, after) = rest.split_at(name_length.max(1));
            tokens.push(token);
            rest = after;
        }
        rest = rest.trim_start_matches(is_separator);
    }
    tokens
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || ",;{}\u{FEFF}".contains(c)
}

/// Returns the text before and after the first `terminator`. If there is none, all of `text` is before it.
fn split_at_terminator<'a>(text: &'a str, terminator: &str) -> (&'a str, &'a str) {
    text.split_once(terminator).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_files_among_other_commands() {
        let text = "/* INPUT(no) */ OUTPUT_FORMAT(elf64) SEARCH_DIR(\"=/a b\");\n\
                    GROUP ( x.a, AS_NEEDED ( -ly ) z.o ) SECTIONS { .text : { *(.text) } } INCLUDE more.ld";
        let names = ["x.a", "-ly", "z.o"].map(String::from).to_vec();
        let expected = [
            Command::SearchDir("=/a b".into()),
            Command::Files { names, group: true },
            Command::Include("more.ld".into()),
        ];
        assert_eq!(commands(text), expected);
    }

    #[test]
    fn a_script_that_may_keep_sections_is_told_from_a_list_of_inputs() {
        assert!(only_names_inputs("OUTPUT_FORMAT(elf64) GROUP ( a.so AS_NEEDED ( b.so ) ) EXTERN(f) INCLUDE more"));
        for text in ["SECTIONS { .a : { KEEP(*(.a)) } }", "INPUT(a.o) f = g;", "PROVIDE(f = g)", "VERSION { { f; }; }"]
        {
            assert!(!only_names_inputs(text), "{text}");
        }
    }
}
