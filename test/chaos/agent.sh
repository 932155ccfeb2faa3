# Every agent of the chaos run. It answers the numbered words that it is given, and notes what it does in the
# journal, $1. Unless it is told to be slow it starts no other program.
journal=$1 run=${CREWLINE_RUN##*-} acting='' numbers='' held='' reply='' parts='' pace=''
set -f
push() {
  cd shop && git commit --allow-empty -m "pushed $run" && echo "push $run" >> "$journal" && crewline repo push
}

while read -r line || [ -n "$line" ]; do
  case $line in "## Act on this") acting=1 ;; esac
  [ -n "$acting" ] || continue
  for word in $line; do
    n=${word#???}
    case $CREWLINE_ROLE:$word in
      leader:ask[0-9]*) parts="$parts job$n" ;;
      leader:did[0-9]* | worker:ask[0-9]*) reply="$reply end$n" ;;
      worker:job[0-9]*) reply="$reply did$n" ;;
      worker:slowly | worker:waiting) pace=$word && continue ;;
      *) continue ;;
    esac
    numbers="$numbers $n" held="$held had$n"
  done
done

echo "start $run $$ $CREWLINE_AGENT $CREWLINE_THREAD $HOME$numbers" >> "$journal"
# If it is killed, the notice of its failure quotes this.
echo "$held $CANARY" >&2
case $pace in
  slowly)
    sleep 4
    echo "comment $run" >> "$journal"
    crewline comment "interim $run" > /dev/null 2>&1
    case $CREWLINE_THREAD in github:*) push > /dev/null 2>&1 ;; esac
    ;;
  waiting) until [ -e "$journal.go" ]; do sleep 0.5; done ;;
esac
echo "end $run" >> "$journal"
echo "reply $run $reply key $CANARY"
[ -z "$parts" ] || echo "[@dev](mention://agent/dev) $parts"
