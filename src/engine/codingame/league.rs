//! Detects the league that has a game's full rules, by comparing trial runs.
//!
//! The CodinGame SDK passes any league number to the game. Above its last league, a game may keep
//! its full rules, fail, or fall back to default values.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::trials::{TrialRunner, TrialSettings};
use crate::engine::MatchError;
use crate::model::Seat;
use crate::rules::referee::codingame::{
    CodinGameTrialResult, MAX_LEAGUE, TRIAL_SEED, find_zeroed_fields,
};

/// The leagues between this league and [`MAX_LEAGUE`] are skipped if both give the same trial
/// result. Games on CodinGame's site have fewer leagues.
const LAST_SCANNED_LEAGUE: u8 = 10;
/// The number of seeds on which an input field must become zero. A random bit does so with
/// probability 4^-10.
const CONFIRMATION_SEED_COUNT: u64 = 10;

/// The result of league detection. It is cached with the jar's build.
#[derive(Serialize, Deserialize)]
pub enum LeagueDetection {
    Found(u8),
    /// An error message with the evidence and the candidate values for `--league`.
    Ambiguous(String),
}

/// The trial result of a league that the game accepts.
struct LeagueSample {
    league: u8,
    player_count: Seat,
    result: Rc<CodinGameTrialResult>,
}

/// Detects the league that has the full rules. `calls_league_api` is whether the game's classes
/// call the SDK's `getLeagueLevel`.
pub async fn detect_league(
    runner: &mut TrialRunner<'_>,
    calls_league_api: bool,
) -> Result<LeagueDetection, MatchError> {
    let samples = sample_leagues(runner).await?;
    let Some(highest_sample) = samples.last() else {
        return Err(runner.create_rejection_error(1).await?);
    };
    if let Some(error) = &highest_sample.result.error
        && let Some(error_free_sample) =
            samples.iter().rfind(|sample| sample.result.error.is_none())
    {
        return Ok(LeagueDetection::Ambiguous(format!(
            "a trial match ends normally in league {0}, but fails in league {1}. Pass --league {0} \
             if that is the game's last league, or else --league {1}.\nIn league {1}, {error}",
            error_free_sample.league, highest_sample.league
        )));
    }
    if highest_sample.league < MAX_LEAGUE {
        return Ok(LeagueDetection::Found(highest_sample.league));
    }

    let equals_highest =
        |sample: &LeagueSample| sample.result.digest == highest_sample.result.digest;
    let Some(last_index) = samples.iter().rposition(|sample| !equals_highest(sample)) else {
        return Ok(match calls_league_api && samples.len() > 1 {
            true => LeagueDetection::Ambiguous(format!(
                "the game depends on the league, but every league starts identically. Pass the \
                 game's last league, from --league 1 to --league {MAX_LEAGUE}"
            )),
            false => LeagueDetection::Found(MAX_LEAGUE),
        });
    };
    let describe_choice = |last_league: u8, evidence: String| {
        LeagueDetection::Ambiguous(format!(
            "above league {last_league} {evidence}. Pass --league {last_league} if that is the \
             game's last league, or else --league {}",
            last_league + 1
        ))
    };
    if let Some(lower) = samples[..last_index]
        .iter()
        .find(|sample| equals_highest(sample))
    {
        let evidence = format!("the game starts as in league {} again", lower.league);
        return Ok(describe_choice(samples[last_index].league, evidence));
    }
    // If even the highest leagues differ, as in a game with unseeded randomness, every league is a
    // candidate.
    let candidate_indices = match samples[last_index].league < LAST_SCANNED_LEAGUE {
        true => last_index..last_index + 1,
        false => 0..samples.partition_point(|sample| sample.league < LAST_SCANNED_LEAGUE),
    };
    for index in candidate_indices.rev() {
        let last_sample = &samples[index];
        if let Some(line_index) =
            find_zeroed_line(runner, last_sample.league, &samples[index + 1..]).await?
        {
            let evidence = format!(
                "a value in line {} of the first input becomes zero on every seed",
                line_index + 1
            );
            return Ok(describe_choice(last_sample.league, evidence));
        }
    }
    Ok(LeagueDetection::Found(MAX_LEAGUE))
}

/// Returns a sample for each accepted league, in ascending order.
async fn sample_leagues(runner: &mut TrialRunner<'_>) -> Result<Vec<LeagueSample>, MatchError> {
    let mut samples: Vec<LeagueSample> = Vec::new();
    let mut league = 1;
    while league <= MAX_LEAGUE {
        let previous_sample = samples.last();
        let mut sample = None;
        if let Some(previous_sample) = previous_sample {
            let settings = TrialSettings::new(league, previous_sample.player_count);
            let result = runner.run_trial(settings).await?;
            if result.has_referee_timed_out && !result.is_accepted() {
                break;
            }
            sample = result
                .is_accepted()
                .then_some((previous_sample.player_count, result));
        }
        // The player count can change from one league to the next.
        if sample.is_none()
            && previous_sample.is_none_or(|previous_sample| previous_sample.league + 1 == league)
            && let Some(count) = runner.find_player_count(league).await?
        {
            sample = Some((
                count,
                runner.run_trial(TrialSettings::new(league, count)).await?,
            ));
        }
        samples.extend(sample.map(|(player_count, result)| LeagueSample {
            league,
            player_count,
            result,
        }));
        let skips_to_max = match samples.last() {
            None => league < MAX_LEAGUE,
            Some(last) if league == LAST_SCANNED_LEAGUE => {
                let settings = TrialSettings::new(MAX_LEAGUE, last.player_count);
                let max_result = runner.run_trial(settings).await?;
                match last.league == league {
                    true => max_result.digest == last.result.digest,
                    false => !max_result.is_accepted(),
                }
            }
            Some(_) => false,
        };
        league = if skips_to_max { MAX_LEAGUE } else { league + 1 };
    }
    Ok(samples)
}

/// Returns the index of an input line with a field that is non-zero in `reference_league` and zero
/// in all of `higher_samples`, which must not be empty.
async fn find_zeroed_line(
    runner: &mut TrialRunner<'_>,
    reference_league: u8,
    higher_samples: &[LeagueSample],
) -> Result<Option<usize>, MatchError> {
    // The input layout depends on the player count, so both leagues use the same count.
    let mut run_trial = async |league: u8, seed: u64| {
        let settings = TrialSettings::new(league, higher_samples[0].player_count);
        runner.run_trial(TrialSettings { seed, ..settings }).await
    };
    let reference = run_trial(reference_league, TRIAL_SEED).await?;
    let mut fields: BTreeSet<_> = (higher_samples.iter())
        .map(|sample| find_zeroed_fields(&reference.first_input, &sample.result.first_input))
        .reduce(|left, right| &left & &right)
        .unwrap_or_default();
    for seed in TRIAL_SEED + 1..TRIAL_SEED + CONFIRMATION_SEED_COUNT {
        if fields.is_empty() {
            break;
        }
        let lower = run_trial(reference_league, seed).await?;
        let upper = run_trial(higher_samples[0].league, seed).await?;
        fields = &fields & &find_zeroed_fields(&lower.first_input, &upper.first_input);
    }
    Ok(fields.first().map(|&(line_index, _)| line_index))
}
