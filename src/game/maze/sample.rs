//! The fixed maze that is used to detect a bot's mode.

use super::file;
use crate::game::{CourseSource, SampleStart};
use crate::model::Seat;

/// Contains dead ends, corridors, corners and open areas, because a bot may fail in only some of
/// these.
const SAMPLE_MAZE: &str = "\
#########
#---#-#-#
#---#-#-#
#-------#
#---###-#
##-##---#
e--##-###
#########
";

pub fn create_sample_start(sample_index: u64) -> SampleStart {
    let template = file::parse_maze(SAMPLE_MAZE).expect("the sample is a valid maze");
    (
        template.generate_course(sample_index),
        1 + (sample_index % 2) as Seat,
    )
}
