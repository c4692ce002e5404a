from tests.ci.harness import BASE_FILES, CONFIG, Gate
from tests.forges.rig import Rig
from tests.support.gitlab import BOT, GitLab
from tests.support.repo import Repo


class GitLabRig(Rig):
    def __init__(self, model, directory):
        self.server = self.gitlab = GitLab(Repo(directory / "origin"))
        self.gate = Gate(None, model, directory / "job")

    def __enter__(self):
        self.gitlab.__enter__()
        self.push_to_main(BASE_FILES)
        return self

    def __exit__(self, *error):
        self.gitlab.__exit__(*error)
        assert self.gitlab.violations == []

    def push_to_main(self, files):
        self.gitlab.push("main", files)

    def open_pull_request(self, files, *, author="author"):
        return self.gitlab.open_merge_request(files, author=author)

    def run(self, pull, cache_dir=None, **variables):
        env = pull.env() | self.gate.model.env | variables
        return self.gate.run_in(env, config_path=CONFIG, cache_dir=cache_dir)

    def run_read_only(self, pull, cache_dir=None):
        return self.run(pull, cache_dir, QUORUM_GITLAB_TOKEN="")

    def report(self, pull):
        notes = self.summaries(pull)
        return notes[-1]["body"] if notes else None

    def marked_lines(self, pull):
        positions = (note["position"] for note in pull.threads if not note["resolved"])
        return [(each["new_path"], each.get("new_line")) for each in positions]

    def alter_saved(self, pull, change):
        for note in self.summaries(pull):
            pull.edit(note, "maintainer", change(note["body"]))

    def copy_comment(self, pull, comment, author=None):
        place = {"position": comment["position"] | pull.versions[-1], "resolvable": True}
        return pull.add_note(author or BOT, comment["body"], **place)

    def open_comments(self, pull):
        return [note["body"] for note in pull.threads if not note["resolved"]]

    def set_team(self, team, members):
        self.gitlab.groups[team] = members

    def summaries(self, pull):
        return [note for note in pull.notes if note["body"].startswith("<!-- quorum-summary")]
