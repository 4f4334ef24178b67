//! Who leads a ladder and which ranks are open, read from the rank ranges.

use std::collections::HashSet;

use itertools::Itertools;

use crate::model::format_count;
use crate::report::labels::{format_name, get_course_noun};
use crate::report::view::{BotRow, View};

const MAX_LISTED_NAMES: usize = 5;
/// Below this number of distinct courses, uncertain ranks are more often due to sample size than to
/// equal strength.
const SMALL_SAMPLE_THRESHOLD: u64 = 100;

pub fn describe_leaders(view: &View<'_>) -> Vec<String> {
    let noun = get_course_noun(view.event);
    let rated = view
        .iter_ranked_bots()
        .filter(|bot| view.has_rank_ranges() && bot.rank_best.is_some());
    let (contenders, others): (Vec<_>, Vec<_>) = rated.partition(|bot| bot.rank_best == Some(1));
    let (leaders, challengers): (Vec<_>, Vec<_>) = contenders
        .iter()
        .partition(|bot| bot.rank == contenders[0].rank);
    if leaders.is_empty() {
        return Vec::new();
    }
    let suggestion = if super::has_exhausted_course_files(view) {
        format!("add {noun} files")
    } else {
        "play more".into()
    };
    let verb = if leaders.len() == 1 {
        "leads"
    } else {
        "share the lead"
    };
    let lead = format!("{} {verb}", format_name_list(&leaders));
    if let Some(needed_count) = view.standings.courses_for_ranks {
        return vec![format!(
            "{lead} so far, but the {noun}s are too few to confirm any rank; {suggestion}, to at least {}.",
            format_count(needed_count, &format!("distinct {noun}"))
        )];
    }

    let lopsided_pairs = view.standings.list_lopsided_pairs(view.event.game.ranking);
    let leader_indices: HashSet<_> = leaders.iter().map(|bot| bot.bot_index).collect();
    let far_behind: HashSet<_> = (lopsided_pairs.iter())
        .filter(|[upper, _]| leader_indices.contains(upper))
        .map(|&[_, lower]| lower)
        .collect();
    let (distant_rivals, close_rivals): (Vec<_>, Vec<_>) = challengers
        .into_iter()
        .partition(|bot| far_behind.contains(&bot.bot_index));
    let has_unequal_leaders = !far_behind.is_disjoint(&leader_indices);
    let mut sentences = vec![match (leaders.len(), close_rivals.len()) {
        (1, 0) if distant_rivals.is_empty() => format!("{lead}, clear of the rest."),
        (1, 0) => format!("{lead}."),
        (1, _) => format!(
            "{lead}, but is too close to call against {}.",
            format_name_list(&close_rivals)
        ),
        _ if has_unequal_leaders => format!("{lead}."),
        (_, 0) => format!("{lead}, and are too close to call."),
        _ => format!(
            "{lead}, and are too close to call against {}.",
            format_name_list(&close_rivals)
        ),
    }];
    if !distant_rivals.is_empty() {
        sentences.push(format!(
            "Too few {noun}s to confirm the lead over {}.",
            format_name_list(&distant_rivals)
        ));
    }
    let uncertain_bots = others
        .into_iter()
        .filter(|bot| bot.rank_best != bot.rank_worst);
    let uncertain_bots = uncertain_bots.collect_vec();
    sentences.extend(describe_lower_ranks(view, &uncertain_bots, &lopsided_pairs));
    let is_conclusive = contenders.len() == 1 && uncertain_bots.is_empty();
    if !is_conclusive && view.distinct_courses < SMALL_SAMPLE_THRESHOLD {
        sentences.push(format!(
            "The ranks rest on only {}; {suggestion} to tell close bots apart.",
            format_count(view.distinct_courses, &format!("distinct {noun}"))
        ));
    }
    sentences
}

/// A bot lacks courses if it has more lopsided results, on either side, than its range has settled.
fn describe_lower_ranks(
    view: &View<'_>,
    uncertain_bots: &[&BotRow<'_>],
    lopsided_pairs: &[[usize; 2]],
) -> Vec<String> {
    let noun = get_course_noun(view.event);
    let [lead_counts, deficit_counts] =
        [0, 1].map(|side| lopsided_pairs.iter().map(|pair| pair[side]).counts());
    let bot_count = view.iter_ranked_bots().count();
    let (unconfirmed, close): (Vec<_>, Vec<_>) = uncertain_bots.iter().partition(|bot| {
        let [lead_count, deficit_count] = [&lead_counts, &deficit_counts]
            .map(|counts| counts.get(&bot.bot_index).copied().unwrap_or(0));
        bot.rank_best <= Some(deficit_count) || bot.rank_worst > Some(bot_count - lead_count)
    });
    let groups = [
        ("it is too close to call the place".into(), close),
        (
            format!("the {noun}s are too few to confirm the rank"),
            unconfirmed,
        ),
    ];
    (groups.iter())
        .filter(|(_, bots)| !bots.is_empty())
        .map(|(finding, bots)| format!("Further down, {finding} of {}.", format_name_list(bots)))
        .collect()
}

/// Formats the names of `bots` as "a, b and c". Names after the first `MAX_LISTED_NAMES` are
/// replaced by a count.
fn format_name_list(bots: &[&BotRow<'_>]) -> String {
    let mut names = bots
        .iter()
        .take(MAX_LISTED_NAMES)
        .map(|bot| format_name(bot.name))
        .collect_vec();
    if bots.len() > MAX_LISTED_NAMES {
        names.push(format_count(bots.len() - MAX_LISTED_NAMES, "other bot"));
    }
    let last = names.pop().unwrap_or_default();
    if names.is_empty() {
        last
    } else {
        format!("{} and {last}", names.join(", "))
    }
}
