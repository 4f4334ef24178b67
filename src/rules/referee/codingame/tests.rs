//! Unit tests for parsing the messages and the text of a CodinGame referee.

use super::text;
use super::wire::{self, MessageKind, MessageReader};

#[test]
fn expected_line_count_includes_next_header() {
    let mut reader = MessageReader::default();
    assert!(reader.push_line("[[NEXT_PLAYER_INPUT] 2]").is_none());
    assert_eq!(reader.get_expected_line_count(), 3);
    assert!(reader.push_line("[[FAIL] 0]").is_none());
    let input = reader.push_line("").unwrap();
    assert_eq!(
        (input.kind, &*input.body),
        (MessageKind::Input, "[[FAIL] 0]\n\n")
    );
    assert!(reader.push_line("[[NEXT_PLAYER_INFO]3]").is_none());
    assert_eq!(reader.get_expected_line_count(), 3);
}

#[test]
fn requests_and_scores_require_valid_seats() {
    assert!(wire::parse_request("2\n1\n50\n", 2).is_none());
    let negative_limit_request = wire::parse_request("1\n1\n-20\n", 2).unwrap();
    assert_eq!(
        (
            negative_limit_request.seat,
            negative_limit_request.time_limit.as_millis()
        ),
        (2, 1)
    );
    assert_eq!(wire::parse_scores("1 -1\n0 4\n", 2), Some(vec![4.0, -1.0]));
    assert_eq!(wire::parse_scores("0 4\n0 4\n", 2), None);
}

#[test]
fn parses_multiline_and_numeric_tooltips() {
    let tooltips = wire::parse_tooltips("two\nlines\n1\n7\n0\nfor nobody\n-1\n", 2);
    assert_eq!(tooltips, [(2, "two lines".into()), (1, "7".into())]);
}

#[test]
fn replaces_only_valid_seat_tokens() {
    let plain_text = text::to_plain_text("¤RED¤$1 paid $10,\n$2 &lt; $§RED§", 2);
    assert_eq!(plain_text, "seat 2 paid $10,\n$2 < $");
}

#[test]
fn zeroed_field_search_stops_when_field_counts_differ() {
    let fields = super::find_zeroed_fields("3 0 units=5\nORC 1\n7\n", "3 0 units=0.0\nnull\n0\n");
    assert_eq!(Vec::from_iter(fields), [(0, 3), (1, 0)]);
}
