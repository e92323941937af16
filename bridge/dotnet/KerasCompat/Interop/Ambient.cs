namespace KerasCompat;

/// <summary>
/// The tapes, overrides, devices and dispose scope that are open. Python keeps such state for each
/// thread; here it follows awaits, and is entered in Python anew around each call.
/// </summary>
internal sealed record Ambient(Ambient.Item[] Items, DisposeScope? Scope, Ambient.Callback? Within)
{
    private static readonly AsyncLocal<Ambient?> State = new();
    private static readonly Ambient Empty = new([], null, null);

    public static Ambient? Current => State.Value;

    /// <summary>Puts a Python context manager in force until the item is disposed.</summary>
    public static Item Open(Handle context, bool isTape = false)
    {
        Item item = new(context, isTape);
        Ambient current = Current ?? Empty;
        State.Value = current with { Items = [.. current.Items.Where(open => !open.IsClosed), item] };
        return item;
    }

    public static void SetScope(DisposeScope? scope) => State.Value = (Current ?? Empty) with { Scope = scope };

    /// <summary>For a callback from Python, on a thread where the caller's state is in force already.</summary>
    public static Callback Suspend()
    {
        Callback callback = new(Current);
        State.Value = callback.IsRecorded ? Empty with { Within = callback } : null;
        return callback;
    }

    /// <summary>Takes the open tapes, each of which serves one thread at a time.</summary>
    public static Entered Enter(Ambient? ambient)
    {
        if (ambient?.Within is { IsRunning: true } callback && callback.Thread != Thread.CurrentThread)
        {
            throw new InvalidOperationException(
                "A tape is recording this callback, and cannot follow it to another thread. Make its Keras calls on the thread that called it.");
        }

        if (ambient is null || ambient.Items.Length == 0)
        {
            return new([], []);
        }

        Item[] items = ambient.Items;
        Array.ForEach(items, static item => item.Take());
        return new(items, [.. items.Where(static item => item.IsActive).Select(static item => item.Context)]);
    }

    public static void Restore(Ambient? snapshot) => State.Value = snapshot;

    /// <summary>The overrides and devices now in force, kept open for work that outlives their blocks.</summary>
    public Ambient Snapshot() => Empty with { Items = [.. Items.Where(item => item is { IsTape: false, IsActive: true }).Select(item => new Item(item.Context, false))] };

    public Ambient WithoutTapes() => this with { Items = [.. Items.Where(item => !item.IsTape)] };

    internal readonly struct Entered(Item[] taken, Handle[] contexts) : IDisposable
    {
        public Handle[] Contexts => contexts;

        public void Dispose() => Array.ForEach(taken, static item => item.Release());
    }

    internal sealed class Item(Handle context, bool isTape) : IDisposable
    {
        private readonly Lock gate = new();
        private int pauses;

        public Handle Context => context;

        public bool IsTape => isTape;

        public bool IsClosed { get; private set; }

        public bool IsActive => !IsClosed && pauses == 0;

        public bool IsTakenHere => gate.IsHeldByCurrentThread;

        public void Pause(int change) => Interlocked.Add(ref pauses, change);

        public void Take()
        {
            if (isTape)
            {
                gate.Enter();
            }
        }

        public void Release()
        {
            if (isTape)
            {
                gate.Exit();
            }
        }

        // The context itself is left to the collector: another thread may be about to enter it.
        public void Dispose()
        {
            IsClosed = true;
            if (Current is Ambient current && current.Items.Contains(this))
            {
                State.Value = current with { Items = [.. current.Items.Where(open => !open.IsClosed)] };
            }
        }
    }

    internal sealed class Callback(Ambient? outer) : IDisposable
    {
        public Thread Thread { get; } = Thread.CurrentThread;

        public bool IsRunning { get; private set; } = true;

        public bool IsRecorded => outer?.Within is not null || outer?.Items.Any(item => item.IsTakenHere) == true;

        public void Dispose()
        {
            IsRunning = false;
            State.Value = outer;
        }
    }
}
