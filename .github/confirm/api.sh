#!/usr/bin/env bash
# Tries, with a job's own token, each thing that Airlock assumes of GitHub's API.
# shellcheck disable=SC2016,SC2317,SC2329 # GraphQL and jq have variables of their own; confirm calls the functions.
set -uo pipefail

repo=repos/$GITHUB_REPOSITORY
scratch=confirm-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT
failed=0

confirm() {
	local verdict=confirmed
	(set -e && "$2")
	# shellcheck disable=SC2181 # set -e has no effect inside a condition.
	(($? == 0)) || verdict='**NOT CONFIRMED**' failed=1
	echo "- $1: $verdict" | tee -a "$GITHUB_STEP_SUMMARY"
}

holds() { gh api "$1" | jq --exit-status "$2"; }
commit() { gh api "$repo/git/commits" -f message="$1" -f tree="$2" -f "parents[]=$GITHUB_SHA" --jq .sha; }

role() { holds "$repo/collaborators/$GITHUB_ACTOR/permission" '.role_name and (.permission == "admin" or .permission == "write")'; }
reviewers() { holds "$repo/environments/airlock-confirm" 'any(.protection_rules[]; .type == "required_reviewers" and (.reviewers | length) > 0)'; }
approval() { holds "$repo/actions/runs/$GITHUB_RUN_ID/approvals" 'any(.state == "approved" and .comment == "confirm" and .user.type == "User")'; }
actions_app() { holds apps/github-actions '.id > 0'; }

artifact() {
	local id digest
	read -r id digest < <(gh api "$repo/actions/runs/$GITHUB_RUN_ID/artifacts" --jq '.artifacts[0] | "\(.id) \(.digest)"')
	[[ "sha256:$(gh api "$repo/actions/artifacts/$id/zip" | sha256sum)" == "$digest  -" ]]
}

identity() {
	curl --fail --silent --header "Authorization: Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN" "$ACTIONS_ID_TOKEN_REQUEST_URL&audience=sigstore" |
		jq --exit-status '.value | length > 0'
}

tree() {
	local made
	git rm --quiet -r .ci
	printf 'caf\303\251\r\nno end' >scratch.txt
	git add scratch.txt
	made=$(jq --null-input --arg base "$(git rev-parse 'HEAD^{tree}')" --rawfile text scratch.txt '{base_tree: $base, tree: [
		{path: ".ci/run", mode: "100755", type: "blob", sha: null}, {path: "scratch.txt", mode: "100644", type: "blob", content: $text}]}' |
		gh api "$repo/git/trees" --input - --jq .sha)
	[[ $made == "$(git write-tree)" ]]
}

receipt_ref() {
	local made
	made=$(commit 'Scratch receipt' "$(git write-tree)")
	gh api --silent "$repo/git/refs" -f ref="refs/airlock/receipts/$scratch" -f sha="$made"
	holds "$repo/git/ref/airlock/receipts/$scratch" ".object.sha == \"$made\""
	holds "$repo/git/matching-refs/airlock/receipts/$scratch" 'length == 1'
	holds "$repo/contents/scratch.txt?ref=$made" '.encoding == "base64"'
}

swap() {
	gh api graphql --silent -f repository="$(gh api "$repo" --jq .node_id)" -f name="refs/heads/$scratch" -f before="$1" -f after="$2" \
		-f query='mutation($repository: ID!, $name: GitRefname!, $before: GitObjectID!, $after: GitObjectID!) {
		updateRefs(input: {repositoryId: $repository, refUpdates: [{name: $name, beforeOid: $before, afterOid: $after, force: true}]}) { clientMutationId } }'
}

compare_and_swap() {
	local first second
	first=$(commit First "$(git write-tree)") second=$(commit Second "$(git write-tree)")
	gh api --silent "$repo/git/refs" -f ref="refs/heads/$scratch" -f sha="$first"
	if swap "$GITHUB_SHA" "$second"; then return 1; fi
	swap "$first" "$second"
}

open_pull() { gh api --silent "$repo/pulls" -f title='Scratch pull request' -f head="$scratch" -f base="$GITHUB_REF_NAME"; }

one_pull() {
	open_pull
	if open_pull; then return 1; fi
}

confirm "A job's token reads a person's role" role
confirm "It reads an environment's required reviewers" reviewers
confirm "It reads the approval and its comment" approval
confirm "The GitHub Actions app can be looked up" actions_app
confirm "A running run's artifact downloads, and matches its digest" artifact
confirm "The identity token comes as expected" identity
confirm "A tree made through the API is git's own" tree
confirm "Refs under refs/airlock can be written and read" receipt_ref
confirm "updateRefs moves a branch only from the expected commit" compare_and_swap
confirm "A second pull request from one branch is refused" one_pull

gh api --silent -X DELETE "$repo/git/refs/heads/$scratch"
gh api --silent -X DELETE "$repo/git/refs/airlock/receipts/$scratch"
exit "$failed"
