//! The commands of a GNU linker script that decide which files are linked.

#[derive(Debug, PartialEq)]
pub enum Command {
    /// `INPUT`, `STARTUP` or, if `group`, `GROUP`. A name is a path or `-lname`.
    Files {
        names: Vec<String>,
        group: bool,
    },
    SearchDir(String),
    Include(String),
    /// `EXTERN` or `ENTRY`.
    Undefined(Vec<String>),
}

/// Whatever else `text` holds is left for the host linker to understand or refuse.
pub fn commands(text: &str) -> Vec<Command> {
    let mut tokens = tokens(text).into_iter().peekable();
    let mut commands = Vec::new();
    while let Some(keyword) = tokens.next() {
        if keyword == "INCLUDE" {
            commands.extend(tokens.next().map(|name| Command::Include(name.to_owned())));
        }
        if !["INPUT", "STARTUP", "GROUP", "SEARCH_DIR", "EXTERN", "ENTRY"].contains(&keyword)
            || tokens.next_if_eq(&"(").is_none()
        {
            continue;
        }
        let (mut names, mut depth) = (Vec::new(), 1);
        for token in tokens.by_ref() {
            match token {
                "(" => depth += 1,
                ")" if depth == 1 => break,
                ")" => depth -= 1,
                "AS_NEEDED" => {}
                name => names.push(name.to_owned()),
            }
        }
        match keyword {
            "SEARCH_DIR" => commands.extend(names.into_iter().map(Command::SearchDir)),
            "EXTERN" | "ENTRY" => commands.push(Command::Undefined(names)),
            _ => commands.push(Command::Files { names, group: keyword == "GROUP" }),
        }
    }
    commands
}

/// How many files `text` names, if it is one `INPUT` command and nothing else.
pub fn length_of_input_list(text: &str) -> Option<usize> {
    match &tokens(text)[..] {
        ["INPUT", "(", names @ .., ")"] if !names.contains(&"(") => Some(names.len()),
        _ => None,
    }
}

/// `text` with the names replaced for which `new_name` has another.
pub fn rename(text: &str, new_name: impl Fn(&str) -> Option<String>) -> String {
    let (mut renamed, mut copied) = (String::new(), 0);
    for (token, name) in tokens(text).into_iter().filter_map(|token| Some((token, new_name(token)?))) {
        let start = token.as_ptr().addr() - text.as_ptr().addr();
        renamed.extend([&text[copied..start], &name]);
        copied = start + token.len();
    }
    renamed + &text[copied..]
}

/// Each is a slice of `text`.
fn tokens(mut text: &str) -> Vec<&str> {
    let is_separator = |c: char| c.is_whitespace() || ",;{}\u{FEFF}".contains(c);
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start_matches(is_separator);
        let until = |rest, end| str::split_once(rest, end).unwrap_or((rest, ""));
        let (token, rest) = if text.is_empty() {
            return tokens;
        } else if let Some(comment) = text.strip_prefix("/*") {
            ("", until(comment, "*/").1)
        } else if let Some(comment) = text.strip_prefix('#') {
            ("", until(comment, "\n").1)
        } else if let Some(quoted) = text.strip_prefix('"') {
            until(quoted, "\"")
        } else {
            text.split_at(text.find(|c| is_separator(c) || "()".contains(c)).unwrap_or(text.len()).max(1))
        };
        tokens.extend(Some(token).filter(|token| !token.is_empty()));
        text = rest;
    }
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
}
