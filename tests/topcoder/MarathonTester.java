package com.topcoder.marathon;

/** A stub of the base class of a marathon's tester. */
public abstract class MarathonTester {
    public int getErrorScore() {
        return -1;
    }

    protected abstract boolean isMaximize();
}
