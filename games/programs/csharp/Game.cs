// Orchard: catch each apple, as they fall faster and faster. The screen is 1 wide and 1 high.
using System;
using Balance;

class Orchard : Game
{
    const double Seconds = 1.0 / 30, BasketSpeed = 1.2;
    const int Full = 60;
    double speed, width, basket, x, y, drift;
    int apples;
    string cause;

    double Fall => speed * (0.6 + 0.02 * apples);

    static void Main() => new Orchard().Serve();

    public override object Describe() => new
    {
        name = "orchard",
        @params = new
        {
            speed = new { @default = 1, low = 0.2, high = 5, help = "how fast apples fall" },
            basket = new { @default = 0.24, low = 0.02, high = 1, unit = "screens", help = "the basket's width" },
        },
        presets = new { easy = new { speed = 0.7 }, hard = new { speed = 1.4 } },
        actions = new[] { "none", "left", "right" },
        controls = "hold",
        observation = 5,
        step_seconds = Seconds,
        score_unit = "apples",
        causes = new[] { "missed", "near miss" },
        wins = new[] { "full basket" },
    };

    public override void Reset(Json values)
    {
        speed = (double)values["speed"];
        width = (double)values["basket"];
        basket = 0.5;
        apples = 0;
        cause = null;
        Drop();
    }

    void Drop()
    {
        x = 0.05 + 0.9 * Dice.Next();
        y = 0;
        drift = 0.3 * (Dice.Next() - 0.5);
    }

    public override void Step(Json action)
    {
        basket = Math.Min(Math.Max(basket + new[] { 0, -1, 1 }[(int)action] * BasketSpeed * Seconds, 0), 1);
        x = Math.Min(Math.Max(x + drift * Seconds, 0), 1);
        y += Fall * Seconds;
        if (y < 1) return;
        double off = Math.Abs(x - basket);
        if (off > width / 2) cause = off < width ? "near miss" : "missed";
        else if (++apples == Full) cause = "full basket";
        else Drop();
    }

    public override object State()
    {
        var observation = new[] { basket, x - basket, y, drift, Fall };
        if (cause == null) return new { observation, score = apples };
        return new { observation, score = apples, over = true, cause, counters = new { x, off = x - basket } };
    }

    public override object Save() => new { basket, x, y, drift, apples, cause };

    public override void Restore(Json saved, int seat)
    {
        basket = (double)saved["basket"];
        x = (double)saved["x"];
        y = (double)saved["y"];
        drift = (double)saved["drift"];
        apples = (int)saved["apples"];
        cause = (string)saved["cause"];
    }

    public override object Frame() => new
    {
        width = 400,
        height = 420,
        background = "#dff1fb",
        shapes = new[]
        {
            new object[] { "rect", 400 * (basket - width / 2), 400, 400 * width, 16, "#8a5a2b" },
            new object[] { "circle", 400 * x, 392 * y, 9, "#d23c2e" },
            new object[] { "text", 10, 8, apples.ToString(), "#1f2328" },
        },
    };
}
