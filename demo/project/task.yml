version: 1
name: fix-greeting
env: {OUTSIDE: "@WORK@/outside", SERVER: "@SERVER@"}
networks:
  dictionary:
    allow: [{host: dictionary.test, port: 80, to: "@SERVER@"}]
mounts:
  fixtures:
    read: [{from: "@WORK@/fixtures", to: /fixtures}]
matrix:
  network: [none, dictionary]
  mounts: [default, fixtures]
  run: [dictionary.fixtures]
steps:
  - {name: agent, run: sh agent.sh}
validate: sh test.sh
may-change: [greet.sh]
reports: {require: [summary.txt]}
