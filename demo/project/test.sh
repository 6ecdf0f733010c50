#!/bin/sh
test "$(sh greet.sh world)" = 'Hello, world!' && echo 'the test passes'
