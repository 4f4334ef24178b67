// An instant referee, which asks its two seats in turn for a maze move.
#include "common.h"

int main(void) {
    char line[256];
    write_stdout("{\"players\": 2, \"mode\": \"persistent\"}\n");
    for (int turn = 0; fgets(line, sizeof line, stdin) && turn < 3600; turn++)
        write_stdout(turn % 2 ? "{\"ask\": 2, \"input\": \"2\\n###\\n#--\\n#--\\n\"}\n" : "{\"ask\": 1, \"input\": \"1\\n###\\n#--\\n#--\\n\"}\n");
    write_stdout("{\"scores\": [1, 0]}\n");
}
