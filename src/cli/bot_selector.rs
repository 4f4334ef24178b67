//! Resolves a bot selector, the value of `--bot`, `--vs` or `--against`, to a participant of a
//! stored event.

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;

use super::print_message;
use crate::analysis::BaselineChoice;
use crate::bot::BotSpec;
use crate::config::values;
use crate::event::{Event, EventKind};
use crate::house;
use crate::report::text::{format_excerpt, sanitize_text};

const PREVIOUS_SELECTOR: &str = "previous";

/// Returns the index of the participant that `selector` matches by name, by source or by a
/// substring of its name, in that order. Fails if the bot is unplayable.
pub fn find_playable_bot(event: &Event, selector: &str) -> Result<usize> {
    let participants = &event.participants;
    let names = participants
        .iter()
        .map(|participant| participant.name.clone())
        .collect_vec();
    let index_by_name = names.iter().position(|name| name == selector);
    let index_by_source = participants
        .iter()
        .position(|participant| participant.source == selector);
    let bot_index = match index_by_name.or(index_by_source) {
        Some(bot_index) => bot_index,
        None => values::find_bot_by_substring(selector, &names).map_err(|error| anyhow!(error))?,
    };
    if let Some(problem) = &participants[bot_index].problem {
        bail!(
            "{} has no runs, since {}",
            sanitize_text(&names[bot_index]),
            format_excerpt(problem, 0, 20).trim_end()
        );
    }
    Ok(bot_index)
}

/// Resolves the value of `--against`. A bot named "previous" takes precedence over the keyword
/// `previous`.
pub fn resolve_baseline_choice(event: &Event, selector: &str) -> Result<BaselineChoice> {
    if selector == PREVIOUS_SELECTOR
        && event
            .participants
            .iter()
            .all(|participant| participant.name != selector)
    {
        return Ok(BaselineChoice::Previous);
    }
    find_baseline_bot(event, selector).map(BaselineChoice::Bot)
}

/// Fails if `selector`, the value of `--against`, is not `previous` and identifies none of `bots`.
/// Called before any run is played.
pub fn validate_baseline_selector(bots: &[BotSpec], selector: &str) -> Result<()> {
    if selector == PREVIOUS_SELECTOR || bots.iter().any(|bot| bot.format_spec() == selector) {
        return Ok(());
    }
    let names = bots.iter().map(BotSpec::get_name).collect_vec();
    values::find_bot_by_substring(selector, &names)
        .map_err(|error| anyhow!("--against: {error}"))?;
    Ok(())
}

/// Returns the index of the baseline bot that `selector` names. A house bot's name never resolves
/// to another participant by a partial match.
pub fn find_baseline_bot(event: &Event, selector: &str) -> Result<usize> {
    let is_participant_name = event
        .participants
        .iter()
        .any(|participant| participant.name == selector);
    let lowercase_selector = selector.to_lowercase();
    let house_bot = house::find_house_bot(lowercase_selector.trim_start_matches("house:"))
        .filter(|_| !is_participant_name);
    let bot_index = match house_bot {
        Some(bot) => find_house_baseline(event, &format!("house:{}", bot.name))?,
        None => find_playable_bot(event, selector)?,
    };
    let name = sanitize_text(&event.participants[bot_index].name);
    ensure!(
        !event.get_opponent_range().contains(&bot_index),
        "{name} was only an additional opponent in the duel; name one of its two bots"
    );
    print_message(&format!("Comparing with {name}."));
    Ok(bot_index)
}

fn find_house_baseline(event: &Event, source: &str) -> Result<usize> {
    if event
        .participants
        .iter()
        .any(|participant| participant.source == source)
    {
        return find_playable_bot(event, source);
    }
    match event.kind {
        _ if event.game.is_scored => {
            bail!("{source} does not play this game; name one of the event's bots")
        }
        EventKind::Ladder => bail!(
            "{source} did not play. Add \"{source}\" to `bots` in the config and run the ladder again, \
             which plays only that bot's runs"
        ),
        kind => bail!("{source} did not play. Run the {kind} again with {source} among its bots"),
    }
}
