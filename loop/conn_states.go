package loop

// A connection is four state machines: its life, its input, its output and its use. Each has one transition function, which
// lists every pair of state and event, and gives the next state and the action that is then taken. Only the
// connection's loop sends events, with onLife, onInput, onOutput and onUse.
//
// What other goroutines ask for is not a state but a [request]. [Conn.applyPending] turns the requests that stand
// into events, and does so again at each update, so an event that changes nothing now is not lost.

// A step is the state to enter, and the action to take after that.
type step[S any] struct {
	to     S
	action func(*Conn, *reactor)
}

func nothing(*Conn, *reactor)    {}
func impossible(*Conn, *reactor) { panic("loop: an event came in a state that rules it out") }

func (c *Conn) onLife(r *reactor, e lifeEvent)     { c.life.next(e).take(c, r, &c.life) }
func (c *Conn) onInput(r *reactor, e inputEvent)   { c.in.next(e).take(c, r, &c.in) }
func (c *Conn) onOutput(r *reactor, e outputEvent) { c.out.next(e).take(c, r, &c.out) }
func (c *Conn) onUse(r *reactor, e useEvent)       { c.use.next(e).take(c, r, &c.use) }

// take changes the state first, since a callback in the action may end the goroutine.
func (s step[S]) take(c *Conn, r *reactor, state *S) {
	c.assertInLoop()
	*state = s.to
	s.action(c, r)
}

type lifeState uint8

const (
	lifeOpening     lifeState = iota // The transport is connecting, or the loop has yet to look at it.
	lifeHandshaking                  // TLS is shaking hands.
	lifeUpgrading                    // TLS is shaking hands after StartTLS. The handler has had OnOpen.
	lifeOpen                         // The handler has had OnOpen.
	lifeClosing                      // Close was requested. The output is being sent, and input is discarded.
	lifeLingering                    // The output is shut, and the peer has yet to confirm all of it.
	lifeClosed                       // The transport is released. No event follows.
)

type lifeEvent uint8

const (
	lifeStartTLS       lifeEvent = iota // The transport is connected or has sent all that is clear, and TLS is to go on top.
	lifeEstablished                     // The transport, with its TLS, can carry the handler's bytes.
	lifeCloseRequested                  // Close was called, by the user or as a callback's default.
	lifeOutputShut                      // The output machine has reached outputShut.
	lifeDeadlinePassed                  // The time limit of the current state is over.
	lifeReleased                        // The transport has been closed, or reset if there was an error.
)

// next is the transition function of a connection's life.
//
//	opening ──StartTLS──▶ handshaking
//	   │                      │
//	   └─────Established──────┴──▶ open ──CloseRequested──▶ closing ──OutputShut──▶ lingering
//	                               │  ▲
//	                        StartTLS  Established
//	                               ▼  │
//	                            upgrading
//
//	any state ──Released──▶ closed
//
// Every action that ends the connection, cleanly or not, makes requestAbort with the cause, as Abort does from any
// goroutine. Released then follows in the same update.
//
// So Close during a handshake ends the connection at once if the user has written nothing, and with no error there is
// no callback. Otherwise the handshake goes on within its own timeout, OnOpen runs, and the request takes the
// connection on to closing.
func (s lifeState) next(e lifeEvent) step[lifeState] {
	return [...][lifeReleased + 1]step[lifeState]{
		lifeOpening: {
			lifeStartTLS:       {lifeHandshaking, (*Conn).beginHandshake},
			lifeEstablished:    {lifeOpen, (*Conn).callOnOpen},
			lifeCloseRequested: {lifeOpening, (*Conn).endIfNothingWritten},
			lifeOutputShut:     {lifeOpening, impossible},
			lifeDeadlinePassed: {lifeOpening, (*Conn).failConnectTimeout},
			lifeReleased:       {lifeClosed, nothing},
		},
		lifeHandshaking: {
			lifeStartTLS:       {lifeHandshaking, impossible},
			lifeEstablished:    {lifeOpen, (*Conn).callOnOpen},
			lifeCloseRequested: {lifeHandshaking, (*Conn).endIfNothingWritten},
			lifeOutputShut:     {lifeHandshaking, impossible},
			lifeDeadlinePassed: {lifeHandshaking, (*Conn).failHandshakeTimeout},
			lifeReleased:       {lifeClosed, (*Conn).callOnHandshakeError},
		},
		lifeUpgrading: {
			lifeStartTLS:       {lifeUpgrading, impossible},
			lifeEstablished:    {lifeOpen, (*Conn).finishUpgrade},
			lifeCloseRequested: {lifeUpgrading, (*Conn).endIfNothingAtRisk},
			lifeOutputShut:     {lifeUpgrading, impossible},
			lifeDeadlinePassed: {lifeUpgrading, (*Conn).failHandshakeTimeout},
			lifeReleased:       {lifeClosed, (*Conn).callOnClose},
		},
		lifeOpen: {
			lifeStartTLS:       {lifeUpgrading, (*Conn).beginUpgrade},
			lifeEstablished:    {lifeOpen, impossible},
			lifeCloseRequested: {lifeClosing, nothing},
			lifeOutputShut:     {lifeOpen, (*Conn).closeIfInputDone}, // after CloseWrite
			lifeDeadlinePassed: {lifeOpen, (*Conn).failCloseTimeout},
			lifeReleased:       {lifeClosed, (*Conn).callOnClose},
		},
		lifeClosing: {
			lifeStartTLS:       {lifeClosing, impossible},
			lifeEstablished:    {lifeClosing, impossible},
			lifeCloseRequested: {lifeClosing, nothing},
			lifeOutputShut:     {lifeLingering, (*Conn).beginLinger},
			lifeDeadlinePassed: {lifeClosing, (*Conn).failCloseTimeout},
			lifeReleased:       {lifeClosed, (*Conn).callOnClose},
		},
		lifeLingering: {
			lifeStartTLS:       {lifeLingering, impossible},
			lifeEstablished:    {lifeLingering, impossible},
			lifeCloseRequested: {lifeLingering, nothing},
			lifeOutputShut:     {lifeLingering, (*Conn).linger},
			lifeDeadlinePassed: {lifeLingering, (*Conn).endLinger},
			lifeReleased:       {lifeClosed, (*Conn).callOnClose},
		},
	}[s][e]
}

type inputState uint8

const (
	inputReading   inputState = iota // The transport may have more.
	inputEnded                       // It has returned io.EOF, and the handler may have bytes to see before that.
	inputBroken                      // It has returned an error, and the handler has bytes to see before that.
	inputLastFrame                   // A framing helper is being offered what is left, as the last frame.
	inputDone                        // The handler has had OnEOF.
)

type inputEvent uint8

const (
	inputEOF      inputEvent = iota // A read has returned io.EOF.
	inputError                      // A read has failed, or has found nothing more after the output failed.
	inputCaughtUp                   // The input is not paused, and the handler has been offered every byte.
)

// next is the transition function of a connection's input.
//
//	reading ──EOF──▶ ended ──CaughtUp──▶ lastFrame ──CaughtUp──▶ done
//	   │               │
//	   └─────Error─────┴──▶ broken ──CaughtUp──▶ (the connection fails with the error)
//
// A pause is a request, and holds back all three events: the loop neither reads nor asks the poller for input. It
// reads only to find out whether there is any, when the output has failed or the idle timeout has passed.
//
// So a peer's reset goes unnoticed while reads are paused. After ResumeRead the handler is offered the bytes that
// came before it, the next read fails, and OnClose gets that error. If a write meets the reset first, see outputFailed.
func (s inputState) next(e inputEvent) step[inputState] {
	return [...][inputCaughtUp + 1]step[inputState]{
		inputReading: {
			inputEOF:      {inputEnded, (*Conn).updateSoon},
			inputError:    {inputBroken, (*Conn).failUnlessInputHeld},
			inputCaughtUp: {inputReading, nothing},
		},
		inputEnded: {
			inputEOF:      {inputEnded, nothing}, // one batch may hold two reads of a connection
			inputError:    {inputBroken, (*Conn).failUnlessInputHeld},
			inputCaughtUp: {inputLastFrame, (*Conn).offerLastFrame},
		},
		inputBroken: {
			inputEOF:      {inputBroken, nothing},
			inputError:    {inputBroken, nothing},
			inputCaughtUp: {inputBroken, (*Conn).failWithReadError},
		},
		inputLastFrame: {
			inputEOF:      {inputLastFrame, impossible},
			inputError:    {inputLastFrame, impossible},
			inputCaughtUp: {inputDone, (*Conn).callOnEOF},
		},
		inputDone: {
			inputEOF:      {inputDone, impossible},
			inputError:    {inputDone, impossible},
			inputCaughtUp: {inputDone, (*Conn).repeatEOFForView},
		},
	}[s][e]
}

type outputState uint8

const (
	outputReady   outputState = iota // The transport is given whatever is written.
	outputBlocked                    // It takes no more until it reports that it is writable.
	outputShut                       // It has everything, and has been told to send the end of input.
	outputFailed                     // It has returned an error, and the unsent bytes are dropped.
)

type outputEvent uint8

const (
	outputWouldBlock   outputEvent = iota // A write, or the shutting of the output, has returned ErrAgain.
	outputWritable                        // The transport may take more.
	outputEndRequested                    // Close or CloseWrite was called.
	outputShutDown                        // The transport's CloseWrite has succeeded.
	outputError                           // A write or the shutting has failed, or the transport has lost bytes.
)

// next is the transition function of a connection's output.
//
//	          ┌──WouldBlock──▶ blocked
//	ready ◀───┴───Writable───────┘
//	  └──ShutDown──▶ shut
//
//	any state ──Error──▶ failed
//
// A failure requests CloseWrite, so EndRequested follows it. The connection then fails with the write's error once
// the handler has had the input that has arrived, for which a paused handler has CloseTimeout.
func (s outputState) next(e outputEvent) step[outputState] {
	return [...][outputError + 1]step[outputState]{
		outputReady: {
			outputWouldBlock:   {outputBlocked, nothing},
			outputWritable:     {outputReady, nothing},
			outputEndRequested: {outputReady, (*Conn).shutIfAllSent},
			outputShutDown:     {outputShut, (*Conn).reportOutputShut},
			outputError:        {outputFailed, (*Conn).readRest},
		},
		outputBlocked: {
			outputWouldBlock:   {outputBlocked, impossible},
			outputWritable:     {outputReady, nothing},
			outputEndRequested: {outputBlocked, (*Conn).startCloseTimeout},
			outputShutDown:     {outputBlocked, impossible},
			outputError:        {outputFailed, (*Conn).readRest},
		},
		outputShut: {
			outputWouldBlock:   {outputShut, impossible},
			outputWritable:     {outputShut, nothing},
			outputEndRequested: {outputShut, (*Conn).reportOutputShut},
			outputShutDown:     {outputShut, impossible},
			outputError:        {outputFailed, (*Conn).readRest},
		},
		outputFailed: {
			outputWouldBlock:   {outputFailed, impossible},
			outputWritable:     {outputFailed, nothing},
			outputEndRequested: {outputFailed, (*Conn).drainInput},
			outputShutDown:     {outputFailed, impossible},
			outputError:        {outputFailed, impossible},
		},
	}[s][e]
}

type useState uint8

const (
	useUnwatched     useState = iota // Nothing wants to know whether the connection is busy.
	useIdle                          // To close it would cut nothing.
	useBusy                          // It is in the middle of something; see [Conn.activity].
	useLeaving                       // It is busy, and is to be closed once it is not.
	useAwaitingTasks                 // It was found idle, and the tasks that were queued then are running. No input is delivered.
	useLastLook                      // They have run. Still no input is delivered.
	useLeft                          // It is closing.
)

type useEvent uint8

const (
	useSeenIdle       useEvent = iota // Each update of a watched connection begins with this,
	useSeenBusy                       // or this,
	useCloseRequested                 // or this.
	useDismissed                      // Its listener is draining; or in a shutdown, its last hold is released or half the time is over.
	useUnwanted                       // A shutdown has found all quiet, or the input has ended and there is no OnEOF.
	useOutOfTime                      // The drain or the shutdown will wait no longer.
	useTasksRan                       // The task that awaitTasks queued is running.
	useForgotten                      // None of those holds any more, as after a move.
)

// next is the transition function of a connection's use. A drain, a shutdown and the peer's half-close all go by it.
//
//	unwatched ──▶ idle ◀──Seen──▶ busy ──Dismissed, Unwanted──▶ leaving ◀──SeenBusy──┐
//	              │ │                                              │ SeenIdle         │
//	              │ └───────────────Dismissed───────────────▶ awaitingTasks ──▶ lastLook
//	              └──Unwanted──▶ left ◀────────────────SeenIdle───────────────────────┘
func (s useState) next(e useEvent) step[useState] {
	return [...][useForgotten + 1]step[useState]{
		useUnwatched: {
			useSeenIdle:       {useIdle, nothing},
			useSeenBusy:       {useBusy, nothing},
			useCloseRequested: {useLeft, (*Conn).uncount},
			useDismissed:      {useUnwatched, impossible},
			useUnwanted:       {useUnwatched, impossible},
			useOutOfTime:      {useUnwatched, impossible},
			useTasksRan:       {useUnwatched, nothing},
			useForgotten:      {useUnwatched, (*Conn).forget},
		},
		useIdle: {
			useSeenIdle:       {useIdle, nothing},
			useSeenBusy:       {useBusy, nothing},
			useCloseRequested: {useLeft, (*Conn).uncount},
			useDismissed:      {useAwaitingTasks, (*Conn).awaitTasks},
			useUnwanted:       {useLeft, (*Conn).closeIdle},
			useOutOfTime:      {useLeft, (*Conn).closeAtOnce},
			useTasksRan:       {useIdle, nothing},
			useForgotten:      {useUnwatched, (*Conn).forget},
		},
		useBusy: {
			useSeenIdle:       {useIdle, nothing},
			useSeenBusy:       {useBusy, nothing},
			useCloseRequested: {useLeft, (*Conn).uncount},
			useDismissed:      {useLeaving, nothing},
			useUnwanted:       {useLeaving, nothing},
			useOutOfTime:      {useLeft, (*Conn).cutOff},
			useTasksRan:       {useBusy, nothing},
			useForgotten:      {useUnwatched, (*Conn).forget},
		},
		useLeaving: {
			useSeenIdle:       {useAwaitingTasks, (*Conn).awaitTasks},
			useSeenBusy:       {useLeaving, nothing},
			useCloseRequested: {useLeft, (*Conn).uncount},
			useDismissed:      {useLeaving, nothing},
			useUnwanted:       {useLeaving, nothing},
			useOutOfTime:      {useLeft, (*Conn).cutOff},
			useTasksRan:       {useLeaving, nothing},
			useForgotten:      {useUnwatched, (*Conn).forget},
		},
		useAwaitingTasks: {
			useSeenIdle:       {useAwaitingTasks, nothing},
			useSeenBusy:       {useLeaving, (*Conn).updateSoon},
			useCloseRequested: {useLeft, (*Conn).uncount},
			useDismissed:      {useAwaitingTasks, nothing},
			useUnwanted:       {useAwaitingTasks, nothing},
			useOutOfTime:      {useLeft, (*Conn).closeAtOnce},
			useTasksRan:       {useLastLook, (*Conn).updateSoon},
			useForgotten:      {useUnwatched, (*Conn).forget},
		},
		useLastLook: {
			useSeenIdle:       {useLeft, (*Conn).closeIdle},
			useSeenBusy:       {useLeaving, (*Conn).updateSoon},
			useCloseRequested: {useLeft, (*Conn).uncount},
			useDismissed:      {useLastLook, impossible},
			useUnwanted:       {useLastLook, impossible},
			useOutOfTime:      {useLastLook, impossible},
			useTasksRan:       {useLastLook, impossible},
			useForgotten:      {useUnwatched, (*Conn).forget},
		},
		useLeft: {
			useSeenIdle:       {useLeft, impossible},
			useSeenBusy:       {useLeft, impossible},
			useCloseRequested: {useLeft, nothing},
			useDismissed:      {useLeft, nothing},
			useUnwanted:       {useLeft, nothing},
			useOutOfTime:      {useLeft, (*Conn).closeAtOnce},
			useTasksRan:       {useLeft, nothing},
			useForgotten:      {useUnwatched, (*Conn).forget},
		},
	}[s][e]
}
