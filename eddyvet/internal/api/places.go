package api

import "go/types"

// A Place says where a function runs once it has been given to eddy.
type Place int

// These are the places. All from Callback on are on an executor.
const (
	// Elsewhere is off the executor, or may be.
	Elsewhere Place = iota

	// Inline is inside the call that takes the function, and so wherever its caller runs.
	Inline

	// Callback is on an executor, where it cannot wait.
	Callback

	// Listener is a Callback, unless its future has no executor.
	Listener

	// Handler is a Callback of a channel. It may block if the channel has a loop to itself.
	Handler

	// Borrower is a Handler whose byte slices are valid only until it returns. Frames and datagrams are not lent.
	Borrower

	// Either is a Callback or a part of a Routine, depending on what the executor is running at the time.
	Either

	// Routine is on an executor, where it can wait.
	Routine

	// Connection is a Routine of a channel, whose net.Conn is a view.
	Connection
)

// OnExecutor reports whether the function runs on an executor.
func (p Place) OnExecutor() bool { return p >= Callback }

// IsRoutine reports whether the function is always a routine.
func (p Place) IsRoutine() bool { return p == Routine || p == Connection }

// OfChannel reports whether the function is part of a channel's handler.
func (p Place) OfChannel() bool { return p == Handler || p == Borrower || p == Connection }

// places has each field of eddy's API that is a function, and each call that takes any, with a place for each such
// parameter in order. A test compares it with the API.
var places = map[string][]Place{
	"executor.Actor.Post":                      {Callback},
	"executor.Actor.Schedule":                  {Callback},
	"executor.Actor.ScheduleAtFixedRate":       {Callback},
	"executor.Actor.ScheduleWithFixedDelay":    {Callback},
	"executor.Actor.Tell":                      {Callback},
	"executor.Ask":                             {Callback},
	"executor.AskAsync":                        {Routine},
	"executor.AskKey":                          {Callback},
	"executor.AskKeyAsync":                     {Routine},
	"executor.Async":                           {Routine},
	"executor.Block":                           {Elsewhere},
	"executor.Config.OnFull":                   {Elsewhere},
	"executor.Config.OnPanic":                  {Either},
	"executor.Config.OnThread":                 {Elsewhere},
	"executor.Cron":                            {Routine},
	"executor.CronConfig.OnNext":               {Callback},
	"executor.Directory.Tell":                  {Callback},
	"executor.Directory.TellAsync":             {Routine},
	"executor.DirectoryConfig.InUse":           {Callback},
	"executor.DirectoryConfig.Init":            {Routine},
	"executor.DirectoryConfig.OnStop":          {Routine},
	"executor.DirectoryConfig.Save":            {Routine},
	"executor.Duty.Do":                         {Inline},
	"executor.Each":                            {Callback},
	"executor.Executor.AfterTurn":              {Callback},
	"executor.Executor.Dispatch":               {Callback},
	"executor.Executor.Execute":                {Callback},
	"executor.Executor.OnQuiet":                {Callback},
	"executor.Executor.OnShutdown":             {Callback},
	"executor.Executor.OnStop":                 {Routine},
	"executor.Executor.RunInLoop":              {Either},
	"executor.Executor.Schedule":               {Callback},
	"executor.Executor.ScheduleAtFixedRate":    {Callback},
	"executor.Executor.ScheduleWithFixedDelay": {Callback},
	"executor.Go":                              {Elsewhere},
	"executor.GoIn":                            {Elsewhere},
	"executor.InvokeAll":                       {Callback},
	"executor.InvokeAny":                       {Callback},
	"executor.NewActor":                        {Callback},
	"executor.NewActorAsync":                   {Routine, Routine},
	"executor.NewBatcher":                      {Routine},
	"executor.NewLocal":                        {Callback},
	"executor.OnDone":                          {Inline}, // these three run inside Select, which is taken to be where the case is made
	"executor.OnReceive":                       {Inline},
	"executor.OnTake":                          {Inline},
	"executor.Own":                             {Callback},
	"executor.Scope.Async":                     {Routine},
	"executor.Scope.Go":                        {Elsewhere},
	"executor.Service.Execute":                 {Callback},
	"executor.Spawn":                           {Routine},
	"executor.Executor.ReserveStop":            {Callback},
	"executor.StopPlace.OnStop":                {Routine},
	"executor.Submit":                          {Callback},
	"executor.SubmitAfter":                     {Callback},

	"group.Group.Execute":                {Callback},
	"group.Group.OnShutdown":             {Callback},
	"group.Group.OnStop":                 {Routine},
	"group.Group.Schedule":               {Callback},
	"group.Group.ScheduleAtFixedRate":    {Callback},
	"group.Group.ScheduleWithFixedDelay": {Callback},
	"group.LeastLoaded":                  {Elsewhere},
	"group.New":                          {Inline},
	"group.PerChannel.OnShutdown":        {Callback},
	"group.PerChannel.OnStop":            {Routine},
	"group.RoundRobin":                   {Elsewhere},
	"group.WithChooser":                  {Elsewhere},

	"loop.Config.Select":             {Callback},
	"loop.Delimited":                 {Handler},
	"loop.DescriptorHandler.OnClose": {Handler},
	"loop.DescriptorHandler.OnReady": {Handler},
	"loop.Frames":                    {Handler},
	"loop.Handler.OnClose":           {Handler},
	"loop.Handler.OnData":            {Borrower},
	"loop.Handler.OnEOF":             {Handler},
	"loop.Handler.OnHandshakeError":  {Handler},
	"loop.Handler.OnIdle":            {Handler},
	"loop.Handler.OnOpen":            {Handler},
	"loop.Handler.OnReadIdle":        {Handler},
	"loop.Handler.OnShutdown":        {Handler},
	"loop.Handler.OnWritable":        {Handler},
	"loop.Handler.OnWriteIdle":       {Handler},
	"loop.LengthPrefixed":            {Handler},
	"loop.Lines":                     {Handler},
	"loop.ListenConfig.Worker":       {Callback},
	"loop.PacketHandler.OnClose":     {Handler},
	"loop.PacketHandler.OnError":     {Handler},
	"loop.PacketHandler.OnPacket":    {Handler},
	"loop.Serve":                     {Connection},

	"netpoll.Options.Control": {Elsewhere},

	"promise.Catch":               {Listener},
	"promise.Executor.Dispatch":   {Callback},
	"promise.Finally":             {Listener},
	"promise.Future.OnComplete":   {Listener},
	"promise.Map":                 {Listener},
	"promise.Promise.OnCancel":    {Elsewhere},
	"promise.Promise.OnInterrupt": {Elsewhere},
	"promise.Recover":             {Listener},
	"promise.Repeat":              {Listener},
	"promise.Then":                {Listener},

	"scheduled.Retry":                            {Callback},
	"scheduled.RetryConfig.OnRetry":              {Elsewhere}, // RetryFunc calls these three on any goroutine
	"scheduled.RetryConfig.RetryAfter":           {Elsewhere},
	"scheduled.RetryConfig.Retryable":            {Elsewhere},
	"scheduled.RetryFunc":                        {Inline},
	"scheduled.Scheduler.Schedule":               {Callback},
	"scheduled.Scheduler.ScheduleAtFixedRate":    {Callback},
	"scheduled.Scheduler.ScheduleWithFixedDelay": {Callback},

	"testkit.Explore":      {Elsewhere},
	"testkit.Faults.Boot":  {Elsewhere},
	"testkit.Feed":         {Elsewhere},
	"testkit.Find":         {Elsewhere},
	"testkit.Fuzz":         {Elsewhere},
	"testkit.Host.Do":      {Elsewhere},
	"testkit.Host.Go":      {Elsewhere},
	"testkit.Sim.Observe":  {Elsewhere},
	"testkit.Sim.RunUntil": {Elsewhere},
	"testkit.Sim.Together": {Elsewhere},
}

// PlaceOfField returns where the function in a field of eddy's runs.
func PlaceOfField(field *types.Var) (Place, bool) {
	if found := places[Eddy(field)]; len(found) > 0 {
		return found[0], true
	}
	return Elsewhere, false
}

// PlaceOfArgument returns where argument i of a call of fn runs, if that is known.
func PlaceOfArgument(fn *types.Func, i int) (Place, bool) {
	found := places[Eddy(fn)]
	params := fn.Signature().Params()
	i = min(i, params.Len()-1)
	for n, param := range functionParams(fn.Signature()) {
		if param != i {
			continue
		}
		if n < len(found) {
			return found[n], true
		}
		place, ok := standardPlaces[Full(fn)]
		return place, ok
	}
	return Elsewhere, false
}

// functionParams returns the indexes of the parameters that take a function, or any number of them.
func functionParams(sig *types.Signature) (indexes []int) {
	for i := range sig.Params().Len() {
		t := sig.Params().At(i).Type()
		if slice, ok := t.(*types.Slice); ok {
			t = slice.Elem()
		}
		if isFunction(t) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// isFunction leaves out options, which are functions that only eddy can write.
func isFunction(t types.Type) bool {
	_, ok := t.Underlying().(*types.Signature)
	return ok && !OptionTypes.Has(TypeName(t))
}
