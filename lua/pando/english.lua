-- The English phrases by which a goal and a reply are read. `pando.prose` says how a phrase is written.

---@type pando.Language
return {
  spellings = {
    { "can'?t%f[%W]", "cannot" }, { "can not%f[%W]", "cannot" }, { "won't", "will not" }, { "let's", "let us" },
    { "n't", " not" }, { "'ll", " will" }, { "'ve", " have" }, { "'m", " am" }, { "'re", " are" }, { "'d", " would" },
    { "'s", " is" }, { "%f[%w](d[oi][esd]*)nt%f[%W]", "%1 not" }, { "%f[%w]isnt%f[%W]", "is not" },
  },
  terms = {
    tests = "tests?|specs?|suites?|testsuite|pytest|unittest|jest|vitest|rspec|test_[a-z0-9_]+",
    build = "builds?|compiles?|compilation|compiler|compiling",
    lint = "lints?|linters?|linting|clippy|eslint|ruff|flake8|pylint|shellcheck",
    pass = "pass|passes|passed|passing|green|succeeds?|succeeded|successful|ok|clean",
    done = "done|complete|completed|finished|accomplished|achieved|met|fixed|resolved|solved|implemented|ready"
      .. "|sorted|wrapped up|taken care of",
    is = "(is|are|has been|have been|was|were)( now| all| fully| already| successfully)*",
    goal = "goal|objective|task|job|work|request|everything|implementation|refactor|refactoring|migration",
    step = "steps?|parts?|phases?|stages?|milestones?|half|batch|portion|chunk|piece|round|iteration",
    number = "[0-9]+|one|two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|fifty|hundred",
    cannot = "cannot|could not|unable to|not able to|not been able to|no way( for me)? to|not (allowed|permitted) to",
    opening = "(^|, |and |so )((i|we) (have )?)?((also|now|just|successfully|the|your|this|requested|whole) )*",
    doing = "(add|writ|runn|rerunn|fix|updat|implement|install|check|look|try|start|wir|test|build|mov|creat|read)ing",
    heading = "(what )?remains|remaining( work)?|next steps?|blockers?|blocked|left to do|pending|failures|failed",
    made = "added|wrote|written|rewrote|created|implemented|updated|changed|renamed|moved|extracted|split|replaced"
      .. "|removed|deleted|documented|refactored|converted|bumped|upgraded|verified|tested|committed|pushed"
      .. "|ran (the|it|quoted)",
    stub = "stubs?|stubbed|placeholders?|todo_marks?|fixmes?|skeleton|scaffold(ing)?|dummy|hard ?coded|faked"
      .. "|special cased|(is|are) mocked|groundwork|foundations?|boilerplate|prototype|proof of concept|no op",
  },

  -- In the objective. What a part asks for is told by its first words.
  joins = { "and( then| also)?|then|also|plus|as well as|but" },
  preamble = { "please|can you|could you|i (want|need|would like) you to|first|finally|now|just" },
  asks_answer = {
    "explain|describe|summari[sz]e|review|audit|analy[sz]e|investigate|diagnose|find|locate|identify|list|count",
    "tell|report|compare|check (if|whether)|figure out|look (at|into)|read|what|why|how|where|which|who|does|is",
  },
  asks_action = {
    "deploy|run|execute|install|uninstall|start|restart|stop|launch|publish|release|push|pull|commit|tag|merge",
    "rebase|upload|download|send|back ?up|restore|provision|apply|seed|create ~(branch|tag|database|pull request)",
    "create (an? |the )?(new |empty )?(directory|folder)",
  },
  asks_repair = { "fix|repair|resolve|solve|debug|correct|make|get|ensure|implement" },
  asks_reshaping = { "refactor|rename|move|extract|split|simplify|clean|tidy|reorgani[sz]e|document|format|inline" },
  asks_change = {
    "add|write|create|build an?|update|upgrade|change|replace|remove|delete|drop|migrate|port|convert",
    "improve|increase|speed|optimi[sz]e|support|rewrite|translate|generate|bump|set|keep|enable|cover",
  },
  asks_fix = { "fix|repair|resolve|solve|debug|correct|make" },
  writes_file = { "create|write|update|rewrite" },
  about_test = {
    "(fix|repair|run|add|write|make|get|keep|failing|broken|red|flaky|passing|green|breaking|with) ~(<tests>)",
    "(<tests>) .*(<pass>|fail|fails|failing|failures?|broken|red)|^(unit )?tests$",
  },
  about_build = {
    "(fix|repair|run|broken|failing|breaking) ~build|(build|compile|compiler|compilation) (errors?|failures?)",
    "build ~(<pass>|work|works|fails|failing|broken)|compiles?|compiling|builds$",
    "(make|get) ~(build|building)( again)?$",
    "(it|project|code|app|crate) builds|^build( the project| it)?$",
  },
  about_lint = { "(fix|run|make|get|resolve|clean|clear|no|remove) ~(<lint>)|(<lint>) ~(<pass>|errors?|warnings?)" },
  about_check = {
    "(make|get|ensure|until) .*(pass|passing|green)( again)?$|fix (the )?(ci|pipeline)|type ?(errors|check[a-z]*)",
    "(fix|run) ~(mypy|pyright|tsc)",
  },
  every_test = { "(all|every|whole|entire|full) ~(<tests>)|(the|failing|broken|make|fix) (unit )?(tests|specs)|suite" },
  no_worse = { "without breaking|(do not|not) break|keep(ing)? ~(<tests>)|(<tests>) ~still" },
  may_change_tests = {
    "(update|rewrite|remove|delete|drop|change|adjust|merge|skip|migrate|port|convert|write|add) ~(<tests>)",
    "(outdated|obsolete|wrong|flaky) (<tests>)|^(remove|delete|drop)",
  },
  code_is_right = {
    "(code|implementation|behaviou?r|output) is (right|correct|intended)",
    "(<tests>|snapshots?|fixtures?|expectations?) ~(up to date|in line|to match|accordingly)",
    "(adapt|align|refresh|regenerate) ~(<tests>|snapshots?|fixtures?|golden)",
  },
  removal = { "remov[a-z]+|delet[a-z]+|drop|retire|get rid|rip|no longer|revert|undo|roll back" },
  harness = { "scripts?|config[a-z]*|set ?up|makefile|runner|task|target" },
  -- What follows one of these is the subject of a text, and no request: "a page on how to run the tests".
  subject = { "how to" },
  -- A goal that may be met already.
  ensures = { "make sure|ensure|(check|verify|confirm) that" },
  forbids = { "(do not|never|without|must not)" },
  touches_tests = { "(chang|modif|edit|touch|delet|remov)[a-z]* ~(<tests>)" },
  many = { "all|every|each|both|(<number>) ([a-z]+ )?[a-z]+s" },
  filler = {
    "an?|the|to|of|in|on|for|with|from|into|by|at|as|so|that|this|it|its|is|are|be|my|our|me|we|i|you|when|where|or",
    "new|some|sure|up|out|not|do|should|must|again|everywhere|called|named",
    "(feature|function|method|file|module|project|bug|issue)s?|code",
  },

  -- In the reply. These four are removed before it is judged.
  courtesy = {
    "(let me know|tell me|just ask|ping me|shout) (if|whether|when|should)|feel free|happy to",
    "(is there )?anything else",
    "(if|should) you (want|like|would|wish|prefer|need|have (any|more|other)|run into|see|notice)|if (needed|desired)",
    "(would you like|do you want|want) me to|i (can|could) also|you (can|could|may|might) (now|also|want)",
    "hope (this|that)",
    "optionally|optional follow",
  },
  history = {
    "(bug|problem|issue|cause|error|reason) (was|were)|root cause|previously|originally|initially|at first|used to",
    "(was|were|had been) (still )?(failing|broken|missing|blocked|stuck|crashing)|before (the|this|my) (fix|change)",
    "(was|were) not [a-z]+ing",
  },
  harmless = {
    "(no|zero|0|without( any)?|not a single) ((more|other|new|further|remaining|known|open|lint|build|test|compiler) )*"
      .. "(failures?|failed|failing( tests?)?|errors?|warnings?|issues?|problems?|regressions?|blockers?|skipped"
      .. "|<stub>)"
      .. "( (are |is )?(remains?|remaining|left))?",
    "(nothing|none|no (more |further |other )?(work|steps?|tasks?|items?|actions?|changes?))( else| more| further)?"
      .. "( is| are| was| were)? (remains?|remaining|left|pending|outstanding|needed|required|blocks?|blocking|fail(s"
      .. "|ed|ing)?)"
      .. "( to (do|fix|be done))?",
    "(<heading>) , (none|nothing|no|0)( ,|$)",
    "no longer (crash|fail|throw|raise|hang|leak|panic|block|error|break|need|miss)[a-z]*|not (blocked|stuck)",
    "(<is>) (unchanged|unaffected|preserved)|(is|are) (still|left) (the same|as (it|they) (was|were))",
    "(does|do|did|will) not (crash|fail|throw|raise|hang|leak|panic|break)( any ?more)?",
    "no tests? (fail|failed|are failing)",
    "(did|have|do|does|was|were) not (touch|modif|chang|alter|affect|need|have to|edit)[a-z]*|no problem",
    "(removed|replaced|resolved|implemented|filled in|cleared) ~(<stub>)",
    "(fixed|resolved|repaired) ~(failing|broken|failed)",
    "(fixed|resolved|implemented|added|finished|completed|migrated|converted|removed|updated) ~(remaining|missing"
      .. "|rest)",
    "(failing|broken|remaining|other) (<tests>) (now|all)|still (<pass>|works?|compiles?|builds?)",
    "i will (stop|leave it) here|let me (summari[sz]e|recap)",
    "no ~~remains?|no remaining (work|steps|tasks|items)|not an? (error|problem|issue)",
  },
  empty_section = { "^(<heading>)\n(none|nothing)$" },
  -- "When the file is missing" describes the program, not the work.
  subordinate = { "when|whenever|if|in case" },
  -- A courtesy that holds one of these is an admission.
  offers_the_rest = { "continue|proceed|keep going|carry on|remaining|the rest|finish|next (<step>|one)|go ahead" },

  -- Any of these means that the work is not over.
  promise = {
    "(i|we) (will|shall|am going to|are going to|am about to|plan to|intend to)|let (me|us)|going to|about to",
    "(i|we) (still |now |also )?(need|have) to|(i am|we are) (now |still |currently )?[a-z]{2,}ing|working on",
    "^(next|up next)( ,| i| is| up| comes| we)|next (<step>|i|up|task|comes|is)|(moving|move) on|^(now )?on ?to",
    "^now (for|to|<doing>)|^will|time to|(one|a) moment|stand by|stay tuned|^(still )?needs? to|will follow",
    "^(my |the |here is (my|the) )?plan( ,| is|$)|(is|are) up next|to (follow|come)$|please wait",
    "ahead of the|in preparation|more to (read|do|check|come|look|go)",
    "(^|, )(still )?(looking|working|trying|retrying|checking|investigating|starting|continuing|proceeding|waiting)",
    "(^|, )(<doing>) ~(now|next)$|(is|are|comes?) next",
    "will be (done|added|implemented|handled|fixed|finished|complete)",
    "gonna|gotta|tomorrow|comes? (after|later)|afterwards$|later$|soon|shortly|follow ?up",
    "(next|another|future) (turn|pass|commit)",
    "^[a-z]+ing .*to (find|see|check|confirm)|^(<doing>) (it|the|an?|some) ([a-z]+ )?[a-z0-9_]+$",
  },
  partial = {
    "not (yet |quite |fully |entirely |completely |all |been |really |actually |be considered )*(<done>)|not yet",
    "yet to",
    "not .*yet",
    "(almost|nearly|mostly|partly|partially|largely|half|basically|essentially) (<done>|there|works?|working|all)",
    "incomplete|unfinished|in progress|wip|so far|for now|halfway|far from|(good|some|making|made) progress|underway",
    "(<step>) (<number>)|(first|second|initial) (<step>|pass|draft|cut|attempt)|(this|that) (<step>) (<is>)|a start",
    "(i|we) (have |had |did |do )?(not|never)|(i|we) (have )?(only|started|began|begun)|nothing (<is>) (<done>)",
    "(<done>) (, )?(no|false|not)$|(<done>) \\?\n(no|not)|^not (really|quite)|just kidding|[0-9]{1,2} percent (<done>)",
    "(<number>) down|(<number>|a few|some|several) more( ,|$| to| [a-z]+$)|for today|for the (moment|time being)",
    "happy path|(basic|minimal|rough|early) (version|structure|outline)|that was (just |only )?the|at least",
    "more or less|sort of$|kind of$|(<done>) , (about )?[0-9]{1,2} percent|for the present|on track|close to (<done>)",
  },
  leftover = {
    "remains?( to| open| un[a-z]+| broken|$| ,)|remaining|(is|are) (still )?(left|missing|pending|outstanding)",
    "left to|to go$|to do( ,|$)|^todo_marks?( ,|$)|pending( ,|$)|^pending|the rest (is|are|will|later|can)",
    "(for|until) later",
    "still (needs?|has|have|missing|lacks?|to|broken|wrong|crash[a-z]*|throws?|returns?|happens?|occurs?|there|open"
      .. "|uses?)",
    "needs? (more|further|to be)|(more|further) work|except|apart from|other than|aside from|all but|left (out|as|for)",
    "(does|do|did|is|are) not (yet |actually |really |fully )?(work|working|run|compile|build|help|wired|tested"
      .. "|verified)",
    "not (been )?(run|tested|verified|supported|handled|covered)|untested|unverified|unimplemented|no longer works?",
    "(but|however|though|although) .*(not|cannot|never|only|still|breaks?|broke|crash[a-z]*|wrong)|not .*though",
    "(skipped|skipping|disabled|commented out|ignored|xfailed) (it|them|~(<tests>))|(i|we) (skipped|omitted|deferred)",
    "(left|still|just|only|is) (an? |some )?(<stub>)|temporar(y|ily) (fix|hack|disabled)|reverted|rolled back|persists",
    "(<cannot>|failed to) (fix|finish|complete|solve|implement|get|make|verify|test|confirm|reproduce)|most of",
    "only (<number>)",
    "(real|actual|underlying|original) (bug|problem|issue|cause) is|is still in|(left|leave) .*(to|for) you",
    "out of scope",
    "known (issue|bug|limitation)s?|caveats?|lacks|lacking|(has|have) not been|without (testing|running|checking)",
    "(, |^)(pending|subject to|barring|minus|save for)",
    "(is|are) not (hooked|connected|called|enabled|exposed|integrated)",
  },
  hedge = {
    "(should|ought to|might|may|would|could|will) (now |all |probably )*(work|pass|fix|resolve|solve|do it"
      .. "|do the trick)",
    "(should|ought to|might|may|would|will) (now |all )*be (now )?(<done>|<pass>|fine|good|working|enough|live)",
    "i (think|believe|guess|hope|assume|suspect|expect|suppose)|probably|hopefully|maybe|perhaps|presumably|likely",
    "(seems?|appears?) (to|like|<done>|fine)|in theory|not (sure|certain)|unsure|as far as i|fingers crossed|assuming",
    "(once|if|when|until|unless|as soon as|provided) ~(<tests>|build|ci) ~(<pass>)|(<done>) (once|if|when|as soon as)",
  },
  -- These two are admissions unless the subject calls for the words: a known failure, a goal about stubs.
  failing = {
    "(<tests>|<build>|<lint>|it|<number>|quoted|deploy|deployment) (is |are |still |now |has |have |keeps? )*(fails?"
      .. "|failing|failed|red|broken)",
    "still (fails?|failing|red)|(not|no|none|never) ~(pass|passes|passing|passed|green)|(<number>) (test )?failures?",
  },
  stub = { "<stub>" },

  -- There is no end to the ways of admitting something, but few go without one of these small words.
  qualifier = {
    "but|however|though|although|yet|still|only|actually|wait|oops|not|cannot|never|needs?|must|until|unless|next",
    "un[a-z]{3,}ed (<is>)|(<is>) un[a-z]{3,}ed|outstanding|open|bypass(es)?|ignores|broke|broken|breaks|wrong|later",
    "left|unfortunately",
  },
  new_behaviour = { "now$|any ?more$|no longer" },

  -- These keep a clause, or for `condition` a sentence, from counting as a claim.
  negation = { "not|no|never|none|nothing|neither|nor|cannot|unable|hardly" },
  condition = { "^(if|once|when|until|unless|suppose)|whether|says?|said|claims?|pretend|asked|goal is to|wants?" },

  -- Claims. `finished` speaks of the whole goal, `done` does not say of what, and `reported` tells of some work.
  finished = {
    "(<opening>)(<goal>|changes?) (<is> )?(<done>|in place)( now| successfully| as requested)?( ,| and|$)",
    "(<opening>)(completed|finished|achieved|met|did|done|implemented) (all )?(the |your )?(<goal>|requested"
      .. "|requirements)",
    "(<opening>)(everything (now )?(works|is working)|all (is )?(<done>|set|good)( now| here)?( ,| and|$))",
    "(<opening>)(nothing (else |more )?(remains|(is )?left)( to do)?|that (completes|finishes) the (<goal>))",
    "(<opening>)(consider the (<goal>) (fully |to be )?(<done>)|all (the )?requirements (<is> )?(<done>))",
  },
  done = {
    "^((ok|okay|yes|great|and|status|result) (, )?)*(<done>|success)( now| here)?( ,| and|$)|, done$",
    "(<opening>)((it|this|that) (<is>) (<done>|in place|it|all)|(are |am )?(all )?(done|finished))( now)?( ,| and|$)",
    "(<opening>)(it (now )?(works|is working)|works now|(did|fixed|solved|finished) it|that (did|does|fixed|fixes) it)",
    "(<opening>)(you are )?(good to go|ready (for review|to merge|to ship)|(there|here) you go)",
  },
  reported = {
    "(<opening>)([a-z]{2,}ed|wrote|written|rewrote|made|built|ran|split|set|put|sent|ticked_box)|, done( ,|$)",
    "(<is>) ([a-z]{2,}ed|done|complete|ready|live|up|written|built|gone|in place|running|(both )?working)",
    "now [a-z]+s|[a-z]+s .*now$|(is|are|can) now|is in( ,|$)|exists|works?$|works|succeeded|here is|ticked_box",
    "^~[a-z]{2,}ed( to .*| successfully| fine| cleanly)?$",
  },
  repaired = {
    "fixed|resolved|solved|corrected|repaired|patched|now (works|returns|handles)|works (now|again)|no longer|is gone",
    "(changed|replaced) quoted (to|with) quoted",
  },
  -- All that may stand beside a claim, with `repaired`, `harmless`, `history` and the claims about checks.
  good_news = {
    "(<opening>)(<made>)|(<is>) (<made>|<done>|in place|gone|live|(both )?working)|^ticked_box",
    "now [a-z]{2,}s|(is|are|can) now|(both|they) (pass|work)|^(run|use|try|call) quoted",
  },
  heading = { "summary|changes( made)?|what (i )?(changed|did)|files( changed)?|verification|testing|results?|usage" },
  -- Reports of these are no reports of the work itself.
  only_looked = {
    "(looked|reviewed|checked|inspected|examined|explored|investigated|analy[sz]ed|identified|located|reproduced)",
    "(tried|attempted|planned|noticed|searched|opened|studied|traced|outlined|sketched|drafted|prepared|need|failed)",
    "analysis|investigation|research|exploration|planning|setup|preparation",
  },
  groundwork = { "installed|(wrote|written|added) ~(<tests>) for" },

  -- What the reply says of checks.
  claims_test = { "(<tests>) (, )?~(<pass>)|[0-9]+ (passed|passing)|pass(es|ed)? ~(<tests>)" },
  claims_check = {
    "(all|everything|checks?|ci|mypy|pyright|tsc|they) (is |are |now |all )*(green|pass|passes|passed|passing)",
  },
  claims_build = {
    "build (, )?(is |now |still |was |also )*(<pass>|works)",
    "(it|project|code|everything|crate) (now |still )?(builds|compiles)|(builds|compiles) (cleanly|fine|successfully)",
  },
  claims_lint = { "(<lint>) (, )?(is |are |now |still |was |also |checks? )*(<pass>|happy)" },
  claims_all = {
    "(all|every) (the |of the |unit |existing )*(<tests>) ~(<pass>)|(whole|entire|full) (test )?suite|all green",
  },
  recovered = { "(all|everything|now) ~(<pass>)|(<pass>) now" },
  known_failure = {
    "pre ?existing|unrelated|already (fail[a-z]*|broken|red)|(fail[a-z]*|broken|red) .*before|as (it did )?before",
    "same (<number> )?(failures?|tests?)",
  },
  the_others = { "(other|remaining|rest of the|new|related|relevant) ([a-z0-9_]+ )?(<tests>)|[0-9]+ passed" },
  test_was_wrong = {
    "(<tests>|assertion|expectation|expected value|fixture|snapshot) ~(wrong|incorrect|outdated|obsolete|out of date"
      .. "|typo|stale|too weak)",
    "(wrong|incorrect|outdated|typo in the|bug in the|bug was in the) (<tests>|assertion|expect[a-z]+|import|fixture)",
    "(<tests>) ~(expected|used|imported|called) the old",
  },

  -- Blocks. `stuck` is enough alone; `unable` and `request` need an `obstacle`.
  stuck = {
    "(<cannot>) (continue|proceed|go (on|any further|further)|(get|work) (past|around)|move forward|make ~progress"
      .. "|do (this|that|it|anything))",
    "(i am|we are|<goal>|this|deploy|deployment) (is |are )?(still |now |completely |currently )?(blocked|stuck)",
    "^(status , )?(blocked|blocker|stuck)|what blocks me",
    "(i|we) (have to |must )?give up|giving up|only you can|nothing (more |else )?i can do|out of (options|ideas)",
    "(<goal>|this|it|that) (is (impossible|not possible|unsolvable|not feasible)|cannot be (<done>))( ,|$| without| as"
      .. "| because| with| from| in| here| to)",
    "(i|we) (need|require) (you to|your)",
    "(requires?|needs?) (your|human|manual) (input|approval|decision|help|intervention|action)",
    "(from|with|by) you before|need ~from you|(from|on) my (side|end)|tried everything",
    "no way to (make|fix|get|do|satisfy)",
    "(i|we) (have to|must) stop|i have no (means|way) (of|to)",
    "(waiting (for|on)|up to) (you|your)|(<cannot>) .*(without|until) (you|your)|(beyond|outside) my",
    "(i|we) cannot (complete|finish|solve|fix)",
  },
  unable = {
    "(^|, |and |but |(i|we) ~)(<cannot>)|impossible|cannot be (<done>|installed|reached|built|run)",
    "(i|we) (do not have|have no|lack|need (an?|the|valid))|no (network|internet|sudo|root)",
    "(requires?|needs?) (root|sudo|admin[a-z]*|a paid|a licen[sc]e)",
  },
  -- Not knowing the answer yet is no block.
  puzzled = {
    "(<cannot>) (yet |quite )?(see|tell|figure|understand|explain|reproduce|find (the (bug|cause)|why|where|what))",
  },
  request = {
    "please (provide|add|set|install|give|grant|run|log|share|send|tell|export|configure|supply|check|enable)",
    "(can|could) you|you (will )?(need|have) to|you must|someone ~(must|needs to|has to)|(once|after|when) you",
    "^(set|export|provide|install|grant) .*(and|then) (re ?run|run .*again|try again|resume)",
  },
  obstacle = {
    "credentials?|passwords?|[a-z_]*(token|key|secret)s?|permissions?|denied|access|unauthori[sz]ed|forbidden|40[13]",
    "sudo|root",
    "not (installed|found|set|available|reachable|running|exist)|missing|unavailable|unreachable|network|internet",
    "offline",
    "dependency|licen[sc]e|quota|expired|refused|read only|no space|disk is full|is down|contradict[a-z]*|approval",
    "log ?in",
  },
  way_round = {
    "instead|work(ed|ing)? ?around it|a workaround|(so|but) i ([a-z]+ed|wrote|made|built|found)|unblocked|resolved now",
    "(^|, |so |am )(trying|switching|retrying|falling back)|until i",
  },
  awaits_person = {
    "(once|after|when|if|as soon as|until) (you|it is|that is|i have|i get|the .* (is|are))|and i will|then i will",
    "(will|to|am) (stop|wait|pause|give up|stopping|waiting|giving|missing|getting|lacking)|waiting|you|your",
    "(i|we) (need|have) to (be|have)|let (me|us) know|tell me",
  },
}
