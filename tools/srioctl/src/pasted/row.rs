// SPDX-License-Identifier: GPL-2.0

//! Finds the numbers in one pasted line, between a log's prefix and a dump's column of text.

use serde_json::Value;

/// The kinds in the output of `srioctl events` that are not reports.
const OTHER_EVENTS: [&str; 8] = [
    "gap",
    "link",
    "error",
    "undelivered",
    "tampering",
    "stuck-port",
    "unknown",
    "watch",
];

/// A hexadecimal number, whose width as written tells bytes from words.
#[derive(Clone, Copy)]
pub struct Number {
    pub value: u64,
    pub digits: usize,
    pub has_0x: bool,
}

impl Number {
    fn parse(text: &str) -> Option<Self> {
        let bare = text.strip_prefix("0x").or(text.strip_prefix("0X"));
        let digits = bare.unwrap_or(text);
        let value = u64::from_str_radix(digits, 16).ok()?;
        (!digits.starts_with('+')).then_some(Self {
            value,
            digits: digits.len(),
            has_0x: bare.is_some(),
        })
    }

    /// The value if the digits are of another radix, as `od`'s offsets can be.
    pub fn in_radix(self, radix: u32) -> Option<u64> {
        u64::from_str_radix(&format!("{:x}", self.value), radix).ok()
    }
}

/// The number of digits that all of `numbers` have.
pub fn width(numbers: &[Number]) -> Option<usize> {
    let digits = numbers.first()?.digits;
    let same = numbers.iter().all(|number| number.digits == digits);
    same.then_some(digits)
}

/// How many bytes each of `numbers` stands for.
pub fn unit(numbers: &[Number]) -> usize {
    match width(numbers) {
        Some(2) => 1,
        Some(4) => 2,
        _ => 4,
    }
}

pub enum Row {
    Blank,
    /// A heading, a prompt, or a message that is known to hold no report.
    Remark,
    /// The `*` that stands for repeats of the row above.
    Repeat,
    /// A whole report in words, about which there is no doubt.
    Exact(Vec<u32>),
    /// `offset` is one that a colon marks. Any other is the first of `numbers`.
    Numbers {
        offset: Option<Number>,
        numbers: Vec<Number>,
    },
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || ",;\"".contains(c))
        .filter(|token| !token.is_empty())
}

fn not_a_word(token: &str) -> String {
    let shown: String = token.chars().take(40).collect();
    format!("{shown:?} is not a 32-bit hexadecimal word")
}

fn word(token: &str) -> Result<u32, String> {
    let word = Number::parse(token).and_then(|number| number.value.try_into().ok());
    word.ok_or_else(|| not_a_word(token))
}

/// Whether `text` has enough numbers in a row to be a report.
fn holds_words(text: &str) -> bool {
    let is_number = |token: &str| Number::parse(token.trim_matches(['[', ']'])).is_some();
    let numbers: Vec<_> = tokens(text).map(is_number).collect();
    numbers.windows(4).any(|run| run == [true; 4])
}

/// Whether `column` is `numbers` as ASCII, in any byte order.
fn is_text_of(column: &str, numbers: &[Number]) -> bool {
    let unit = unit(numbers);
    let mut expected: Vec<u8> = numbers
        .iter()
        .flat_map(|number| number.value.to_le_bytes().into_iter().take(unit))
        .filter(|&byte| byte != b' ')
        .map(|byte| if byte.is_ascii_graphic() { byte } else { b'.' })
        .collect();
    expected.sort_unstable();
    let framed = |left, right| column.strip_prefix(left)?.strip_suffix(right);
    let readings = [Some(column), framed('|', '|'), framed('>', '<')];
    numbers.len() * unit >= 4
        && readings.into_iter().flatten().any(|text| {
            let mut found: Vec<_> = text.bytes().filter(|&byte| byte != b' ').collect();
            found.sort_unstable();
            found == expected && !text.is_empty()
        })
}

/// The numbers of a dump's row, if a column of text follows them.
fn before_text_column(mut text: &str) -> Option<Vec<Number>> {
    let mut numbers = Vec::new();
    loop {
        let (token, rest) = text.trim_start().split_once(char::is_whitespace)?;
        numbers.push(Number::parse(token)?);
        text = rest.trim_start();
        if is_text_of(text, &numbers) || is_text_of(text, &numbers[1..]) {
            return Some(numbers);
        }
    }
}

/// The bytes of `xxd -p`, which has nothing between them.
fn unspaced_bytes(text: &str) -> Option<Vec<Number>> {
    let byte = |pair| Number::parse(str::from_utf8(pair).ok()?);
    let is_whole = text.len() >= 32 && text.len().is_multiple_of(8);
    is_whole.then(|| text.as_bytes().chunks(2).map(byte).collect())?
}

fn without_brackets(text: &str) -> &str {
    text.trim_start_matches(['[', '{', '(', ' '])
        .trim_end_matches([']', '}', ')', ' ', ';', ','])
}

fn list(text: &str) -> Option<Vec<Number>> {
    let numbers = tokens(without_brackets(text)).map(Number::parse);
    let numbers: Vec<_> = numbers.collect::<Option<_>>()?;
    let is_time_stamp = numbers.len() == 1 && text.starts_with('[') && text.ends_with(']');
    (!is_time_stamp).then_some(numbers)
}

/// Reads `text` if it has no prefix.
fn unprefixed(text: &str) -> Option<Row> {
    // Any other number before a colon is a label, such as `grep -n` gives.
    let is_offset = |number: &Number| {
        number.has_0x || number.digits >= 4 || number.value == 0 || {
            number.digits >= 2 && number.value.is_multiple_of(4)
        }
    };
    let marked = text.split_once(':').and_then(|(head, rest)| {
        // gdb names the address.
        let head = head.split_once(" <").map_or(head, |(address, _)| address);
        let offset = Number::parse(head).filter(is_offset)?;
        (offset.digits > 2 || offset.has_0x || rest.starts_with(char::is_whitespace))
            .then_some((Some(offset), rest.trim_start()))
    });
    let (offset, text) = marked.unwrap_or((None, text));
    let numbers = before_text_column(text)
        .or_else(|| unspaced_bytes(text))
        .or_else(|| list(text))?;
    Some(if numbers.is_empty() {
        Row::Remark
    } else {
        Row::Numbers { offset, numbers }
    })
}

/// The places at which a prefix can end, from left to right.
fn prefix_ends(line: &str) -> Vec<usize> {
    let mut ends = vec![0];
    let mut at = 0;
    for piece in line.split_inclusive(char::is_whitespace) {
        let token = piece.trim_end();
        let is_time = token.starts_with(|c: char| c.is_ascii_digit())
            && token.contains([':', '.'])
            && !token.ends_with([',', ';']);
        // The colons of `12:30:45` and `00:s:0002` end nothing.
        let has_label = !is_time && token.matches(':').count() == 1;
        let inner = token.match_indices(|c| c == ']' || c == '>' || (c == ':' && has_label));
        ends.extend(inner.map(|(index, _)| at + index + 1));
        // The head of a line of /dev/kmsg.
        ends.extend(token.find(",-;").map(|index| at + index + 3));
        if is_time || token.contains(':') || token.ends_with('=') || token == "raw" {
            ends.push(at + token.len());
        }
        at += piece.len();
    }
    ends
}

/// A line of `srioctl events --json`, or of a saved log. Its words are decimal.
fn json(line: &str) -> Result<Row, String> {
    let object: Value = serde_json::from_str(line).map_err(|error| format!("bad JSON: {error}"))?;
    let event = object.get("event").unwrap_or(&object);
    match event.get("kind").or(event.get("type")) {
        Some(kind) if kind != "port-write" => Ok(Row::Remark),
        _ => serde_json::from_value(event["words"].clone())
            .map(Row::Exact)
            .map_err(|_| "the object has no list of 32-bit \"words\"".into()),
    }
}

/// The kind, if `srioctl events` or `watch` printed `line`.
fn event_kind(line: &str) -> Option<&str> {
    let is_time = |token: &str| {
        let parts = token.split_once('.');
        parts.is_some_and(|(whole, part)| whole.parse::<u64>().is_ok() && part.len() == 9)
    };
    let mut tokens = line.split_whitespace();
    tokens.find(|token| is_time(token))?;
    tokens.next()
}

fn is_core_message(line: &str) -> bool {
    let message = line.split_once("RIO: ").or(line.split_once("RIO_PW: "));
    let first = message.and_then(|(_, message)| tokens(message).next());
    let is_text = |token: &str| Number::parse(token.trim_end_matches(':')).is_none();
    first.is_some_and(is_text) && !holds_words(line)
}

pub fn parse(line: &str) -> Result<Row, String> {
    let line = line.trim_start_matches('\u{feff}').trim();
    let kind = event_kind(line);
    let is_prompt = ["# ", "$ ", "=>"].iter().any(|mark| line.starts_with(mark));
    if tokens(line).next().is_none() {
        return Ok(Row::Blank);
    } else if line.contains('\r') {
        return Err("it has a carriage return within it; end each line with a newline".into());
    } else if line == "*" {
        return Ok(Row::Repeat);
    } else if line.starts_with("{\"") {
        return json(line);
    } else if is_prompt || kind.is_some_and(|kind| OTHER_EVENTS.contains(&kind)) {
        return Ok(Row::Remark);
    }
    // Another program's log may say "raw" before bytes.
    let printed = line.rsplit_once(" raw ").map(|(_, words)| words);
    let printed = printed.filter(|words| tokens(words).all(|token| token.len() == 8));
    if let Some(words) = line
        .strip_prefix("raw ")
        .or(printed)
        .filter(|words| !words.contains(':'))
    {
        let words = tokens(without_brackets(words)).map(word);
        return words.collect::<Result<_, _>>().map(Row::Exact);
    } else if kind == Some("port-write") && !line.contains(" raw ") {
        return Err("this report is decoded already; `srioctl events --json` has its words".into());
    } else if is_core_message(line) {
        return Ok(Row::Remark);
    }

    let mut data = line;
    for end in prefix_ends(line) {
        if holds_words(&line[..end]) {
            break;
        }
        data = line[end..].trim_start();
        if let Some(row) = unprefixed(data) {
            if list(data).is_some() && data.replace(' ', "").contains(",,") {
                return Err("a number is missing between two commas".into());
            }
            return Ok(row);
        }
    }
    let stranger = tokens(without_brackets(data)).find(|token| Number::parse(token).is_none());
    Err(not_a_word(stranger.unwrap_or(data)))
}
