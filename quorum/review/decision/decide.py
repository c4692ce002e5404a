"""Turns the ledger into the result and the next history. Nothing here calls a model or git."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from quorum.change.model import Selection
from quorum.config.model import Config, Profile, hash_of
from quorum.errors import ChangeTooLargeError, QuorumError
from quorum.evidence.credentials import mask
from quorum.evidence.flags import flags_of
from quorum.evidence.lookups.readings import digest
from quorum.providers.model import Model
from quorum.review.decision.coverage import coverage, judging_gaps, reading_gaps
from quorum.review.decision.overrules import Overrules, expired
from quorum.review.finding import Dismissal, Finding, Status
from quorum.review.history import carry
from quorum.review.history.model import History, SavedFinding
from quorum.review.history.recall import Recalled, held
from quorum.review.ledger import Ledger
from quorum.review.options import Options
from quorum.review.planning.leads import SortedLeads
from quorum.review.rechecks.outcomes import recheck_outcomes
from quorum.review.result import (
    ExpiredIgnore,
    Fallback,
    Flag,
    Gap,
    GapReason,
    Meta,
    Overruling,
    ProviderInfo,
    Resolved,
    Result,
    Usage,
)
from quorum.review.voting.fold import Flaw, fold
from quorum.review.voting.policy import Policy
from quorum.severity import gravity

_NO_MODEL = "Only the scanner ran (--no-model): no model read the change and no panel voted."


class Decision(NamedTuple):
    """The result of a review, and what the next run of the same change must be given."""

    result: Result
    history: History


@dataclass(frozen=True, slots=True, kw_only=True)
class Proceedings:
    """All that a review has done, however far it came."""

    ledger: Ledger
    history: History
    recalled: Mapping[str, Recalled]
    """By profile."""
    selection: Selection = Selection()  # noqa: RUF009
    leads: SortedLeads = SortedLeads()  # noqa: RUF009
    base: str | None = None
    head: str | None = None
    stopped: str | None = None
    usage: Usage = field(default_factory=Usage)
    models: Mapping[str, Model] = field(default_factory=dict)
    gaps: Sequence[Gap] = ()
    """Those that no part or claim stands for."""


def decide(done: Proceedings, config: Config, options: Options) -> Decision:
    history_gaps = _history_gaps(done.history, config)
    if history_gaps and not _accepted_after_losses(options, done.history):
        options = replace(options, acceptance=None)
    overrules = Overrules(config.ignore, options)
    all_flaws: list[Flaw] = []
    gaps = [*done.gaps, *history_gaps]
    flags = list(_flags(done, options))
    resolved: list[Resolved] = []
    # The findings of a profile that did not run wait for one that does.
    saved: list[SavedFinding] = [
        each for each in done.history.findings if each.finding.profile not in done.recalled
    ]
    flags += [_not_run(each.finding) for each in saved if each.is_blocking]
    for profile in config.profiles:
        policy, recalled = Policy(profile, config.fail_on, config.paths), done.recalled[profile.id]
        flaws = fold(done.ledger.claims(profile.id), policy, overrules)
        all_flaws += flaws
        gaps += _gaps(profile.id, flaws, done, config)
        flags += [flag for flaw in flaws for flag in overrules.flags(flaw.claim, flaw.finding)]
        resolved += carry.resolved(flaws, recalled, policy)
        saved += carry.to_save(flaws, recalled, policy, overrules)

    findings = [flaw.reported() for flaw in all_flaws]
    history = done.history.with_findings(saved)
    result = Result(
        kept=_with_status(findings, "kept"),
        discarded=_with_status(findings, "discarded"),
        unreviewed=_with_status(findings, "unreviewed"),
        dismissed=_with_status(findings, "dismissed"),
        resolved=tuple(sorted(resolved, key=lambda each: (each.file, each.line, each.category))),
        rechecks=recheck_outcomes(options.rechecks, all_flaws, history, done.ledger),
        meta=_meta(done, config, options, gaps, flags),
    )
    return Decision(result, history.with_losses_accepted() if options.acceptance else history)


def _not_run(finding: Finding) -> Flag:
    detail = (
        f"{finding.id} blocked under the profile {finding.profile}, which did not run, so nothing "
        f"shows that it is fixed: {finding.summary}"
    )
    return Flag(kind="profile-not-run", file=finding.file, line=finding.line, detail=detail)


def _gaps(profile: str, flaws: Sequence[Flaw], done: Proceedings, config: Config) -> Iterator[Gap]:
    for each in done.selection.skipped:
        if each.gap:
            yield Gap(profile=profile, reason=each.gap, file=each.file, detail=each.reason)
    if not config.providers:
        yield Gap(profile=profile, reason="no-model", detail=_NO_MODEL)
        return
    stopped = done.ledger.refusals.get(profile, done.stopped)
    yield from reading_gaps(profile, done.ledger, stopped)
    yield from judging_gaps(profile, flaws, stopped, config.limits.findings)


def _accepted_after_losses(options: Options, history: History) -> bool:
    """A comment that accepted some other gap must not give up findings unseen."""
    dates = [loss.last_comment for loss in history.losses] if options.knows_earlier_reports else []
    return all(date is not None and date < options.accepting_comment for date in dates)


def _history_gaps(history: History, config: Config) -> list[Gap]:
    """Where nothing can block, nothing that was lost could have."""
    gating = [profile.id for profile in config.profiles if profile.gating]
    if not gating or config.fail_on == "none":
        return []
    return [
        Gap(profile=gating[0], reason="history-unreadable", detail=loss.detail)
        for loss in history.losses
    ]


def _flags(done: Proceedings, options: Options) -> Iterator[Flag]:
    selection = done.selection
    for flag in (*options.flags, *selection.flags, *done.leads.flags, *flags_of(selection.files)):
        yield Flag(**flag._asdict() | {"detail": mask(flag.detail)})
    for entry in done.ledger.parts:
        for reported in entry.retracted:
            detail = f"The finder named no changed file for this, and then took it back: {reported}"
            yield Flag(kind="retracted-finding", file=entry.part.files[0].path, detail=detail)


def _meta(
    done: Proceedings, config: Config, options: Options, gaps: Sequence[Gap], flags: Sequence[Flag]
) -> Meta:
    has_models = bool(config.providers)
    profiles = [profile.id for profile in config.profiles]
    advisory = tuple(profile.id for profile in config.profiles if has_models and not profile.gating)
    gating = [profile for profile in profiles if profile not in advisory]
    return Meta(
        fail_on=config.fail_on,
        min_severity={profile.id: profile.min_severity for profile in config.profiles},
        advisory=advisory,
        repository=options.repository,
        pull_request=options.pull_request,
        base=done.base,
        head=done.head,
        config_commit=options.config_commit,
        policy=config.policy.name if config.policy else None,
        coverage=coverage(done.selection, done.ledger, gating or profiles, has_models=has_models),
        incomplete=tuple(sorted(set(gaps), key=_gap_order)),
        accepted=_acceptance([gap for gap in gaps if gap.profile in gating], options),
        overruling=_overruling(config, options),
        expired_ignores=tuple(
            ExpiredIgnore(id=rule.id, path=rule.path, expires=str(rule.expires))
            for rule in expired(config.ignore, options.today)
        ),
        flags=tuple(dict.fromkeys(flags)),
        leads=done.leads.counts,
        usage=done.usage,
        providers=_providers(done.models),
        fallbacks=_fallbacks(done.models),
        prompts={profile.id: _prompt_hashes(profile, config) for profile in config.profiles},
    )


def _overruling(config: Config, options: Options) -> Overruling:
    way = options.overruling
    is_closed = way.by == "ignore" and config.is_fixed("ignore")
    return way.model_copy(update={"by": "policy"}) if is_closed else way


def _prompt_hashes(profile: Profile, config: Config) -> dict[str, str]:
    guided = ((at, rule.guidelines) for at, rule in enumerate(config.paths) if rule.guidelines)
    return profile.prompt_hashes() | {f"paths.{at}": hash_of(text) for at, text in guided}


def _providers(models: Mapping[str, Model]) -> dict[str, ProviderInfo]:
    origins = [origin for model in models.values() for origin in model.answers]
    return {
        name: ProviderInfo(
            protocol=model.protocol,
            model=model.model_id,
            answered_by=tuple(sorted({each.model for each in origins if each.provider == name})),
        )
        for name, model in models.items()
    }


def _fallbacks(models: Mapping[str, Model]) -> tuple[Fallback, ...]:
    fallbacks = (
        Fallback(provider=name, fallback=by.provider, model=by.model, cause=by.cause, answers=count)
        for name, model in models.items()
        for by, count in model.answers.items()
        if by.cause
    )
    return tuple(sorted(fallbacks, key=lambda f: (f.provider, f.fallback, f.model, f.cause)))


def _acceptance(gaps: Sequence[Gap], options: Options) -> Dismissal | None:
    if not gaps:
        return None
    if options.allow_incomplete and all(gap.outage for gap in gaps):
        return Dismissal(by="--allow-incomplete", reason="Votes were lost to an outage.")
    return options.acceptance


def _with_status(findings: Sequence[Finding], status: Status) -> tuple[Finding, ...]:
    def order(finding: Finding) -> tuple[object, ...]:
        urgency = not (finding.blocking or finding.would_block), -gravity(finding.severity)
        return *urgency, finding.file, finding.line, finding.profile, finding.category, finding.id

    return tuple(sorted((each for each in findings if each.status == status), key=order))


def _gap_order(gap: Gap) -> tuple[str, ...]:
    return gap.profile, gap.reason, gap.file or "", gap.detail


def decide_unread(failure: QuorumError, head: str, config: Config, options: Options) -> Decision:
    """The decision when the change could not be read at all: each saved finding stands as it was.

    Raises `failure` where findings may block that cannot even be named.
    """
    from quorum.review.history.migration import may_block

    history = options.history or History()
    if may_block(history):
        raise failure
    ledger = Ledger()
    recalled = {profile.id: Recalled() for profile in config.profiles}
    for saved in history.findings:
        own = recalled.get(saved.finding.profile)
        if own and saved.state == "open":
            ledger.add_claims([held(saved, _scope_unread(saved, head))])
        elif own:
            own.passed_on.append(saved)
    is_too_large = isinstance(failure, ChangeTooLargeError)
    reason: GapReason = "limit-exceeded" if is_too_large else "research-failed"
    gaps = [Gap(profile=profile, reason=reason, detail=str(failure)) for profile in recalled]
    done = Proceedings(ledger=ledger, history=history, recalled=recalled, head=head, gaps=gaps)
    return decide(done, config, options)


def _scope_unread(saved: SavedFinding, head: str) -> str:
    """A dismissal holds for code that is known to be the same, or else for this one head."""
    return saved.mentions[-1].scope if saved.mentions and saved.trail.head == head else digest(head)
