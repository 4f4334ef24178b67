//! Selects the last finished event of a ladder, for display while newly added bots still have
//! courses to play.

use anyhow::Result;

use super::{EventCompletion, Results};
use crate::event::{Event, EventKind};

impl Results {
    /// If the event is an unfinished ladder that differs from an earlier, finished event only by
    /// new bots, returns the results of that earlier event and the names of the new bots. Otherwise
    /// returns `self` and an empty list.
    pub fn select_last_complete_event(self) -> Result<(Self, Vec<String>)> {
        let latest_event = &self.event;
        if latest_event.kind != EventKind::Ladder || self.number == 1 {
            return Ok((self, Vec::new()));
        }
        let complete_course_count = self.compute_completion()?.course_count;
        if latest_event.is_finished_at(complete_course_count) {
            return Ok((self, Vec::new()));
        }
        let events = self.store.read_events()?.into_iter().take(self.number - 1);
        for (index, earlier_event) in events.enumerate().rev() {
            if !has_same_courses(&earlier_event, latest_event)
                || earlier_event.count_shard_courses() <= complete_course_count
            {
                continue;
            }
            let new_bots = latest_event.iter_changed_participants(&earlier_event);
            let new_bot_names: Vec<String> = new_bots
                .map(|participant| participant.name.clone())
                .collect();
            if new_bot_names.is_empty() || !earlier_event.has_enough_bots() {
                continue;
            }
            if earlier_event.is_finished_at(
                EventCompletion::from_store(&self.store, &earlier_event)?.course_count,
            ) {
                let mut finished_results = Self::open(self.store.path(), Some(index + 1))?;
                finished_results.set_ranking(latest_event.game.ranking)?;
                return Ok((finished_results, new_bot_names));
            }
        }
        Ok((self, Vec::new()))
    }
}

fn has_same_courses(earlier_event: &Event, latest_event: &Event) -> bool {
    earlier_event.settings_hash == latest_event.settings_hash
        && earlier_event.shard == latest_event.shard
        && latest_event.courses.contains_all(&earlier_event.courses)
}
