from tests.ci.harness import BASE_FILES, Gate
from tests.forges.rig import Rig
from tests.support.github import BOT, ORG_TOKEN, READ_TOKEN, SUGGEST_TOKEN, GitHub
from tests.support.repo import Repo


class GitHubRig(Rig):
    def __init__(self, model, directory):
        self.server = self.github = GitHub(Repo(directory / "origin"))
        self.github.permissions["lead"] = "write"
        self.gate = Gate(self.github, model, directory / "job")

    def __enter__(self):
        self.github.__enter__()
        self.push_to_main(BASE_FILES)
        return self

    def __exit__(self, *error):
        self.github.__exit__(*error)
        assert self.github.violations == []

    def push_to_main(self, files):
        self.github.push("main", files)

    def open_pull_request(self, files, *, author="author"):
        return self.github.open_pull_request(files, author=author)

    def run(self, pull, *, cache_dir=None, **variables):
        tokens = {"GITHUB_TOKEN": SUGGEST_TOKEN, "INPUT_ORG_TOKEN": ORG_TOKEN}
        env = self.gate.env(pull) | tokens | variables
        return self.gate.run_in(env, cache_dir=cache_dir)

    def run_read_only(self, pull, *, cache_dir=None):
        return self.run(pull, cache_dir=cache_dir, GITHUB_TOKEN=READ_TOKEN, INPUT_ORG_TOKEN="")

    def report(self, pull):
        runs = self._runs(pull)
        return runs[-1]["output"]["summary"] if runs else None

    def marked_lines(self, pull):
        runs = self._runs(pull)[-1:]
        return [(each["path"], each["start_line"]) for run in runs for each in run["annotations"]]

    def alter_saved(self, pull, change):
        for run in self._runs(pull):
            run["output"]["text"] = change(run["output"]["text"])

    def copy_comment(self, pull, comment, author=None):
        place = comment["path"], comment["line"], comment["start_line"]
        return pull.review_comment(author or BOT, comment["body"], *place)

    def open_comments(self, pull):
        return [each["body"] for each in pull.review_comments]

    def set_team(self, team, members):
        self.github.teams[team] = dict.fromkeys(members, "active")

    def _runs(self, pull):
        return [run for run in self.github.check_runs if run["head_sha"] == pull.head]
