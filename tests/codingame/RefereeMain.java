package com.codingame.gameengine.core;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.Scanner;

/**
 * A fake game on CodinGame's SDK, which reproduces the behaviour of real games.
 *
 * <p>In each of three turns a bot receives "TURN n" and replies with a number, which is added to its
 * score. The last turn expects two lines. The jar's game.properties enables the edge cases.
 */
public final class RefereeMain {
    private static final int TURNS = 3;

    private final Scanner in = new Scanner(System.in);
    private final Properties settings = new Properties();
    private final List<String> summary = new ArrayList<>();
    private final List<String> tooltips = new ArrayList<>();
    private int[] scores = {};
    private boolean[] isOut = {};
    private boolean isMonitoring;

    private RefereeMain() {}

    public static void main(String[] arguments) throws IOException {
        RefereeMain game = new RefereeMain();
        try (InputStream file = RefereeMain.class.getResourceAsStream("/game.properties")) {
            game.settings.load(file);
        }
        try {
            game.play();
        } catch (RuntimeException failure) {
            sendMessage("FAIL", List.of(
                failure.toString(),
                "\tat java.base/java.util.ArrayList.get(ArrayList.java:1)",
                "\tat com.codingame.game.Referee.gameTurn(Referee.java:56)"));
            throw failure;
        }
    }

    private int getSetting(String name, int defaultValue) {
        return Integer.parseInt(settings.getProperty(name, String.valueOf(defaultValue)));
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw new IllegalStateException(message);
        }
    }

    private static void sendMessage(String name, List<String> lines) {
        String space = name.equals("SUMMARY") ? "" : " ";
        System.out.println("[[" + name + "]" + space + lines.size() + "]");
        lines.forEach(System.out::println);
    }

    private void play() {
        System.out.println("WARNING: a logger's line, before any header");
        require("multi".equals(System.getProperty("game.mode")), "unknown game mode");
        require(in.nextLine().equals("[[INIT] 2]"), "INIT must come first");
        int players = Integer.parseInt(in.nextLine());
        long seed = Long.parseLong(in.nextLine().substring("seed=".length())) + getSetting("seedShift", 0);
        int league = Integer.getInteger("league.level", 1);
        int minPlayerCount = league >= getSetting("threePlayerLeague", 20) ? 3 : getSetting("fewest", 2);
        boolean isCountValid = players >= minPlayerCount && players <= getSetting("most", 2);
        require(isCountValid || getSetting("catchesInitError", 0) > 0, "index out of bounds");
        scores = new int[players];
        isOut = new boolean[players];

        List<String> initialInput = createInitialInput(league, seed);
        int playing = isCountValid && initialInput != null ? players - getSetting("neverAsked", 0) : 0;
        for (int seat = 0; seat < playing; seat++) {
            requestReply(seat, initialInput, 0, getSetting("openingLimit", 1000));
        }
        for (int turn = 1; turn <= TURNS && playing > 0; turn++) {
            for (int seat = 0; seat < playing; seat++) {
                if (!isOut[seat]) {
                    playTurn(seat, turn);
                }
            }
            require(requestReply(0, List.of(), 0, 50) != null || isOut[0], "a frame timed out");
        }

        require(league <= getSetting("lastFinishingLeague", 19), "no scoring table");
        assignFinalScores();
        sendFrame();
        sendMessage("UINPUT", List.of("size=3", "seed=" + seed));
        sendMessage("METADATA", List.of("{}"));
        List<String> lines = new ArrayList<>();
        for (int seat = 0; seat < players; seat++) {
            lines.add(seat + " " + scores[seat]);
        }
        sendMessage("SCORES", lines);
    }

    /** The first input, or null to end the game at once. "units" has one count for each league. */
    private List<String> createInitialInput(int league, long seed) {
        List<String> lines = new ArrayList<>(List.of("SEED " + seed));
        if (getSetting("printsLeague", 0) > 0) {
            lines.add("LEAGUE " + league);
        }
        if (getSetting("printsNoise", 0) > 0) {
            lines.add("NOISE " + System.nanoTime());
        }
        lines.add("VACANCIES " + (getSetting("most", 2) - scores.length));
        String[] counts = settings.getProperty("units", "1").split(",");
        String count = counts[Math.min(league, counts.length) - 1];
        String fallback = league > counts.length ? settings.getProperty("fallback", count) : count;
        require(!fallback.equals("throw"), "unknown league");
        if (fallback.equals("exit")) {
            System.exit(1);
        }
        lines.add("UNITS " + fallback);
        return fallback.equals("end") ? null : lines;
    }

    private void assignFinalScores() {
        for (int seat = 0; seat < scores.length; seat++) {
            if (isOut[seat]) {
                scores[seat] = getSetting("failedScore", -1);
            }
        }
        if (getSetting("eliminatesLoser", 0) > 0 && scores[0] != scores[1]) {
            int loser = scores[0] < scores[1] ? 0 : 1;
            scores[loser] = -1;
            tooltips.addAll(List.of("$" + loser + " lost its command center", String.valueOf(loser)));
        }
        if (getSetting("tieBreak", 0) > 0 && scores[0] == scores[1]) {
            Arrays.fill(scores, getSetting("tieBreak", 0));
        }
    }

    private void playTurn(int seat, int turn) {
        int limit = turn == 1 ? getSetting("firstLimit", 3000) : getSetting("limit", 1000);
        List<String> reply = requestReply(seat, List.of("TURN " + turn), turn == TURNS ? 2 : 1, limit);
        if (reply == null) {
            disqualify(seat, "$" + seat + " timeout!");
            return;
        }
        for (String line : reply) {
            require(!line.equals("BOOM"), "the game has a bug");
            if (!line.matches("-?[0-9]+ *")) {
                disqualify(seat, "Expected &lt;number&gt; but got '" + line + "'");
                return;
            }
            if (line.equals("99")) {
                disqualify(seat, "Illegal move");
                return;
            }
            if (line.equals("13")) {
                tooltips.addAll(List.of("Invalid move ignored", String.valueOf(seat)));
                continue;
            }
            scores[seat] += Integer.parseInt(line.trim());
            summary.add("\u00a4GREEN\u00a4$" + seat + " adds " + line + "\u00a7GREEN\u00a7 &amp; smiles");
            tooltips.addAll(List.of("$" + seat + " has " + scores[seat] + " points", String.valueOf(seat)));
        }
    }

    private void disqualify(int seat, String reason) {
        isOut[seat] = true;
        if (getSetting("reasonInSummary", 0) > 0) {
            summary.add("$" + seat + ": " + reason);
        } else {
            tooltips.addAll(List.of(reason, String.valueOf(seat)));
        }
    }

    private void sendFrame() {
        sendMessage("VIEW", List.of("KEY_FRAME 0", "x".repeat(getSetting("viewBytes", 10))));
        if (!isMonitoring && getSetting("monitors", 0) > 0) {
            isMonitoring = true;
            sendMessage("MONITORING", List.of());
        }
        sendMessage("INFOS", List.of("[[SCORES] 0]"));
        sendMessage("SUMMARY", summary);
        if (!tooltips.isEmpty()) {
            sendMessage("TOOLTIP", tooltips);
        }
        summary.clear();
        tooltips.clear();
    }

    /** Returns null on a timeout. A monitoring game also checks the reported time against its limit. */
    private List<String> requestReply(int seat, List<String> input, int lines, int limit) {
        require(in.nextLine().equals("[[GET_GAME_INFO] 0]"), "GET_GAME_INFO must come next");
        sendFrame();
        sendMessage("NEXT_PLAYER_INPUT", input);
        sendMessage("NEXT_PLAYER_INFO", List.of(String.valueOf(seat), String.valueOf(lines), String.valueOf(limit)));
        String header = in.nextLine();
        if (header.equals("[[SET_PLAYER_TIMEOUT] 0]")) {
            return null;
        }
        int count = lines + (isMonitoring ? 1 : 0);
        require(header.equals("[[SET_PLAYER_OUTPUT] " + count + "]"), "a wrong header: " + header);
        long elapsedTime = isMonitoring ? Long.parseLong(in.nextLine()) : 0;
        List<String> reply = new ArrayList<>();
        while (reply.size() < lines) {
            reply.add(in.nextLine());
        }
        return elapsedTime > getSetting("monitors", 0) ? null : reply;
    }
}
