//! Lists the events of a results file, and selects the event to read.

use anyhow::{Context, Result};

use super::{EventCompletion, Results};
use crate::event::Event;
use crate::model::format_count;
use crate::store::Store;

/// The event that [`select_event`] selected, with its 1-based number in the file.
pub struct SelectedEvent {
    pub number: usize,
    pub event: Event,
    /// Whether the event's courses were extended to those of an earlier event with other
    /// participants.
    pub is_widened: bool,
}

/// A stored event with its progress, for listing the events of a file.
pub struct EventSummary {
    /// The 1-based position of the event in the file.
    pub number: usize,
    pub event: Event,
    pub completion: EventCompletion,
    pub is_finished: bool,
}

/// Returns the event with the 1-based `number`, unmodified.
///
/// If `number` is `None`, returns the latest event. Its courses are extended to those of a larger
/// earlier event if its bots have stored runs on them, so that lowering the course count never
/// hides stored runs.
pub fn select_event(
    store: &Store,
    events: &[Event],
    number: Option<usize>,
) -> Result<SelectedEvent> {
    let requested_number = number.unwrap_or(events.len());
    let event = events.get(requested_number.wrapping_sub(1)).with_context(|| {
        let (results_path, event_count_text) = (store.path().display(), format_count(events.len(), "event"));
        format!(
            "{results_path} has {event_count_text}, so none is number {requested_number}; `arena standings --list` names them"
        )
    })?;
    let unmodified_selection = SelectedEvent {
        number: requested_number,
        event: event.clone(),
        is_widened: false,
    };
    if number.is_some() {
        return Ok(unmodified_selection);
    }

    let wider_events = events.iter().zip(1..).filter(|(earlier_event, _)| {
        earlier_event.settings_hash == event.settings_hash
            && earlier_event.shard == event.shard
            && earlier_event.lineups == event.lineups
            && earlier_event.courses.sources.len() == event.courses.sources.len()
            && earlier_event.courses.count > event.courses.count
            && earlier_event.courses.contains_all(&event.courses)
    });
    let Some((widest_event, widest_number)) =
        wider_events.max_by_key(|(earlier_event, _)| earlier_event.courses.count)
    else {
        return Ok(unmodified_selection);
    };
    let widened_event = Event {
        courses: widest_event.courses.clone(),
        ..event.clone()
    };
    if EventCompletion::from_store(store, &widened_event)?.run_count
        == EventCompletion::from_store(store, event)?.run_count
    {
        return Ok(unmodified_selection);
    }
    let is_widened = widened_event.participants != widest_event.participants;
    Ok(SelectedEvent {
        number: if is_widened {
            requested_number
        } else {
            widest_number
        },
        event: widened_event,
        is_widened,
    })
}

impl Results {
    pub fn compute_completion(&self) -> Result<EventCompletion> {
        EventCompletion::from_store(&self.store, &self.event)
    }

    pub fn list_events(&self) -> Result<Vec<EventSummary>> {
        let events = self.store.read_events()?;
        let completions = EventCompletion::compute_for_events(&self.store, &events)?;
        itertools::izip!(events, 1.., completions)
            .map(|(event, number, completion)| self.summarize_event(event, number, completion))
            .collect()
    }

    /// Returns the latest finished event of the file of which this event appears to be a reduced
    /// trial run, if any.
    pub fn find_larger_finished_event(&self) -> Result<Option<EventSummary>> {
        for (index, other_event) in self.store.read_events()?.into_iter().enumerate().rev() {
            if is_reduced_variant_of(&self.event, &other_event) {
                let completion = EventCompletion::from_store(&self.store, &other_event)?;
                let summary = self.summarize_event(other_event, index + 1, completion)?;
                if summary.is_finished {
                    return Ok(Some(summary));
                }
            }
        }
        Ok(None)
    }

    fn summarize_event(
        &self,
        event: Event,
        number: usize,
        completion: EventCompletion,
    ) -> Result<EventSummary> {
        // A knockout is the only event of its file.
        let is_finished = if self.is_knockout() {
            self.build_bracket()?.get_winner().is_some()
        } else if self.is_tuning() {
            self.evaluate_tuning(&event)?.gain.is_some()
        } else {
            event.is_finished_at(completion.course_count)
        };
        Ok(EventSummary {
            number,
            completion,
            is_finished,
            event,
        })
    }
}

/// Returns whether `event` appears to be a reduced trial run of `other_event`. Removing a bot or a
/// course file while keeping the settings is a normal edit, and does not qualify.
fn is_reduced_variant_of(event: &Event, other_event: &Event) -> bool {
    let has_different_settings = event.settings_hash != other_event.settings_hash
        || event.courses.seed != other_event.courses.seed;
    let courses_per_source = |event: &Event| {
        event
            .courses
            .count
            .div_ceil(event.courses.sources.len() as u64)
    };
    let keeps_most_files = 2 * event.courses.sources.len() > other_event.courses.sources.len();
    if event.courses.count < other_event.courses.count {
        return has_different_settings
            || !keeps_most_files
            || courses_per_source(event) < courses_per_source(other_event);
    }
    has_different_settings
        && event.courses.count == other_event.courses.count
        && event.participants.len() < other_event.participants.len()
}
