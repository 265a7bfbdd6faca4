use super::*;
use crate::Timer;

const THREAD: ThreadId = ThreadId { rank: 70_000, context: 0, thread: 2 };

fn records(bytes: &[u8]) -> impl Iterator<Item = Record> {
    bytes.chunks(Record::BYTES).filter_map(|bytes| Layout::OWN.read(bytes))
}

fn decode(records: impl Iterator<Item = Record>) -> Vec<Entry> {
    let mut decoder = Decoder::default();
    records.filter_map(|record| decoder.push(record, Kind::of_own_id(record.id))).collect()
}

#[test]
fn entries_come_back_whole_wherever_the_buffer_was_cleared() {
    let message = Message { peer: 99_999, tag: 1 << 30, bytes: 5 << 32, communicator: u64::MAX, sequence: Some(7) };
    let collective = Collective { communicator: WORLD, sequence: 3, size: 100_000, root: None, stage: Stage::Start };
    let whats = [
        What::Enter(timer_id(0)),
        What::Event(event_id(0), -0.25),
        What::Send(message),
        What::Receive(Message { sequence: None, ..message }),
        What::SendCompletion(Message { bytes: 1, ..message }),
        What::Collective(collective),
        What::Collective(Collective { root: Some(0), stage: Stage::Whole, ..collective }),
        What::Enter(FLUSH_ID),
        What::Exit(FLUSH_ID),
    ];
    let start = 1_800_000_000_000_000_999;
    let entries: Vec<_> = (0..).zip(whats).map(|(step, what)| Entry { time: start + 377 * step, what }).collect();
    let closing = [What::End(End::Cap), What::Exit(timer_id(0))].map(|what| Entry { time: start + 9000, what });
    for cut in 0..entries.len() {
        let mut encoder = Encoder::new(THREAD);
        encoder.begin(start);
        entries[..cut].iter().for_each(|&entry| encoder.push(entry));
        let mut file = encoder.bytes().to_vec();
        encoder.clear();
        entries[cut..].iter().for_each(|&entry| encoder.push(entry));
        encoder.finish(start + 9000, End::Cap, &[timer_id(0)]);
        file.extend(encoder.bytes());
        assert_eq!(Layout::detect(&file), Some(Layout::OWN));
        assert!(records(&file).is_sorted_by_key(|record| record.microseconds));
        assert!(records(&file).all(|record| record.parameter != 1 || Kind::of_own_id(record.id) == Kind::Timer));
        assert_eq!(decode(records(&file)), [&entries[..], &closing].concat());
    }
}

#[test]
fn a_group_of_edges_can_come_between_any_entries() {
    let edge = |step: usize| Edge { time: 1999 * step as u64, timer: timer_id(step), is_enter: step < 4 };
    let entry = |Edge { time, timer, is_enter }| Entry {
        time,
        what: if is_enter { What::Enter(timer) } else { What::Exit(timer) },
    };
    let mut encoder = Encoder::new(THREAD);
    encoder.push(entry(edge(1)));
    encoder.push_edges([2, 3, 4, 5, 6, 7].map(edge));
    encoder.push(entry(edge(8)));
    assert_eq!(decode(records(encoder.bytes())), (1..=8).map(edge).map(entry).collect::<Vec<_>>());
}

#[test]
fn a_message_has_the_bits_that_tau_gives_it() {
    let message = Message { peer: 0xccdd, tag: 0xaabb, bytes: 0x2ad_beef, communicator: 0, sequence: None };
    assert_eq!(record::pack(message), 0xccaa_02ad_ddbb_beef);
    let plain = Record { id: 60_007, node: 0, thread: 0, parameter: record::pack(message) as i64, microseconds: 5 };
    assert_eq!(decode([plain].into_iter()), [Entry { time: 5000, what: What::Send(message) }]);
}

#[test]
fn a_big_endian_file_is_recognised() {
    let bytes = [&60_000_i32.to_be_bytes()[..], &[0, 1, 0, 2], &3_i64.to_be_bytes(), &9_u64.to_be_bytes()].concat();
    let record = Layout::detect(&bytes).and_then(|layout| layout.read(&bytes));
    assert_eq!(record, Some(Record { id: 60_000, node: 1, thread: 2, parameter: 3, microseconds: 9 }));
    assert_eq!(Layout::detect(&[0; 32]), None);
}

#[test]
fn names_stay_on_their_line_and_clear_of_the_built_in_ones() {
    let mut definitions = Definitions::own();
    let timer =
        Timer { name: "a \"b\"\nc".into(), location: None, group: "my io|X".into(), totals: Default::default() };
    definitions.add_timer(timer_id(1), &timer);
    definitions.add_parameter(timer_id(2), timer_id(1), "n", 4);
    definitions.add_event(event_id(2), "WALL_CLOCK");
    let text = definitions.to_text();
    let expected = "100002 my_io 0 \"a 'b' c \" EntryExit\n100004 my_io 0 \"a 'b' c [ <n> = <4> ] \" EntryExit\n\
                    100005 TAUEVENT 0 \"WALL_CLOCK (2)\" TriggerValue\n";
    assert!(text.ends_with(expected), "{text}");
    let read = Definitions::parse(&text).unwrap();
    assert_eq!((read.by_id, read.notes), (definitions.by_id, definitions.notes));
}

#[test]
fn bad_definitions_name_their_line() {
    let error = |text| Definitions::parse(text).err().unwrap().to_string();
    assert_eq!(error(""), "line 1: expected a number and `dynamic_trace_events`");
    assert_eq!(error("2 dynamic_trace_events\n1 A 0 \"f\" none\n"), "line 2: the file ends after 1 of 2 definitions");
    assert_eq!(error("0 dynamic_trace_events\n# rtau version 2\n"), "line 2: a later release of rtau wrote this trace");
}

#[test]
fn file_names_go_both_ways() {
    assert_eq!(records_file(THREAD), "tautrace.70000.0.2.trc");
    assert_eq!(thread_of_file("tautrace.70000.0.2.trc"), Some(THREAD));
    assert_eq!((rank_of_file("events.12.edf"), rank_of_file("events.+1.edf")), (Some(12), None));
}

#[test]
fn taus_count_is_one_too_high_and_its_clock_offsets_are_no_samples() {
    let lines = "1 TAUEVENT 0 \"TauTraceClockOffsetStart\" TriggerValue\n2 TAUEVENT 0 \"x\" TriggerValue\n\
                 60008 TAU_MESSAGE -8 \"MESSAGE_RECV\" par\n";
    let parse = |count| Definitions::parse(&format!("{count} dynamic_trace_events\n{lines}"));
    let kinds: Vec<_> = parse(4).unwrap().by_id.values().map(|definition| definition.kind).collect();
    assert_eq!(kinds, [Kind::Other, Kind::Event, Kind::Receive]);
    assert!(parse(5).is_err());
}
